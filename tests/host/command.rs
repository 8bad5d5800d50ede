//! The `gpu-build` command.

use gpu_build_tests::harness::assert_has;
use serde_json::{Value, json};

use crate::project::Project;

/// The exit code, standard output and standard error.
pub fn run(project: &Project, args: &str) -> (i32, String, String) {
    let mut command = project.program(env!("CARGO_BIN_EXE_command"));
    let output = command.args(args.split(' ')).env_remove("OUT_DIR").output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    (output.status.code().unwrap(), stdout, stderr)
}

#[track_caller]
pub fn facts(project: &Project, args: &str, expected_code: i32) -> Value {
    let (code, stdout, stderr) = run(project, &format!("{args} --json"));
    assert_eq!(code, expected_code, "{stdout}{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

const SPILLING: &str = "__global__ void big(float* x) { float v[N];\n\
    #pragma unroll\nfor (int i = 0; i < N; ++i) v[i] = x[i];\n\
    __syncthreads();\n\
    #pragma unroll\nfor (int i = 0; i < N; ++i) x[i * 3] = v[N - 1 - i] * v[i]; }";

#[test]
fn what_compile_makes_inspect_lists() {
    let project = Project::simple();
    project.write("big.cu", SPILLING);
    let compile = "compile . -o out --archs 90 -DN=64 --flag -maxrregcount=24 \
        --format fatbin,cubin --export prebuilt";
    let compiled = facts(&project, compile, 0);
    assert_eq!(compiled["targets"], json!(["sm_90"]));
    assert_eq!(compiled["modules"][1]["kernels"], json!(1));
    assert!(std::path::Path::new(compiled["generated_file"].as_str().unwrap()).is_file());

    let first_module = |file: &str| facts(&project, &format!("inspect {file}"), 0)[0].clone();
    let bundle = first_module("prebuilt/kernels.gpubundle");
    let fatbin = first_module("out/gpu-build/kernels/big.fatbin");
    let cubin = first_module("out/gpu-build/kernels/big.sm_90.cubin");
    for module in [&bundle, &fatbin, &cubin] {
        let object = &module["objects"][0];
        let kernel = &object["kernels"][0];
        assert_eq!(object["target"], json!("sm_90"));
        assert_eq!(kernel["name"], json!("big"));
        assert_eq!(kernel["registers"], json!(24));
        assert!(kernel["local_bytes"].as_u64() > Some(0));
    }
    assert!(bundle["objects"][0]["kernels"][0]["spills"]["stores"].as_u64() > Some(0));
    assert_eq!(fatbin["name"], "big");
    assert_eq!(
        fatbin["bytes"],
        project.root.join("out/gpu-build/kernels/big.fatbin").metadata().unwrap().len()
    );

    let executable = std::env::current_exe().unwrap();
    let (code, table, _) = run(&project, &format!("inspect {}", executable.display()));
    assert_eq!(code, 0);
    assert_has(table, &["module basic: ", "registers", "compute_", "scale_f32"]);
}

#[test]
fn failures_have_exit_codes_and_json() {
    let project = Project::simple();
    project.write("bad.cu", "nonsense");
    assert_has(
        &facts(&project, "compile bad.cu -o out --archs 90", 1)["error"],
        &["bad.cu:1: error"],
    );
    assert_has(&facts(&project, "inspect k.cu", 1)["error"], &["k.cu", "holds no fatbin"]);
    assert_has(&facts(&project, "toolkit install 12.8", 1)["error"], &["conda-forge"]);
    assert_has(&facts(&project, "toolkit install latest", 1)["error"], &["write a version"]);
    assert_eq!(run(&project, "compile").0, 2);
    assert_has(
        run(&project, "--help").1,
        &["toolkit", "doctor", "compile", "inspect", "cache", "Exit codes"],
    );
}

#[test]
fn the_cache_is_measured_and_cleared() {
    let project = Project::simple();
    project.build(&["file=k.cu", "archs=90"]);
    let size = facts(&project, "cache size", 0);
    assert!(size["bytes"].as_u64() > Some(1000));
    assert_eq!(facts(&project, "cache clear", 0)["removed_bytes"], size["bytes"]);
    assert_eq!(facts(&project, "cache size", 0)["entries"], 0);
    assert_eq!(project.build(&["file=k.cu", "archs=90"]).rebuilt(), ["k"]);
}

/// What `doctor` found: each check's status and detail, by its name.
#[cfg(unix)]
#[track_caller]
pub fn doctor(project: &Project, expected_code: i32) -> std::collections::HashMap<String, String> {
    let checks = facts(project, "doctor", expected_code);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut by_name = std::collections::HashMap::new();
    for check in checks.as_array().unwrap() {
        let status = text(&check["status"]);
        let detail = text(&check["detail"]);
        by_name.insert(text(&check["name"]), format!("[{status}] {detail}"));
    }
    by_name
}

#[cfg(unix)]
#[test]
fn doctor_names_each_fault_and_its_cure() {
    use crate::toolkits::{reporting, wrapped};
    let mut project = Project::new();
    let healthy = doctor(&project, 0);
    assert_has(&healthy["nvcc"], &["[ok]"]);
    assert_has(&healthy["host compiler"], &["[ok]", "works with nvcc"]);
    assert_eq!(facts(&project, "toolkit list", 0)[0]["in_use"], true);

    let future = wrapped(&project, "future", &reporting("19.9"));
    project.env("CUDA_PATH", future).stand_in("nvidia-smi", "echo 25.0");
    assert_has(&doctor(&project, 0)["GPUs"], &["sm_250", "a newer toolkit"]);
    project.env("NVCC_CCBIN", "/no/g++");
    assert_has(&doctor(&project, 1)["host compiler"], &["[fault]", "NVCC_CCBIN"]);
    assert_has(&doctor(project.without_toolkit(), 1)["toolkit"], &["[fault]", "bin/nvcc"]);
}

#[cfg(unix)]
#[test]
fn doctor_blames_the_host_compiler_only_for_its_own_faults() {
    let mut project = Project::new();
    let refusal =
        r#"case "$0 $*" in */nvcc*.cu*) echo "nvcc fatal : Unknown option '-x'" >&2; exit 1; esac"#;
    let broken = crate::toolkits::wrapped(&project, "broken", refusal);
    crate::toolkits::link_libraries(&broken);
    let checks = doctor(project.env("CUDA_PATH", broken), 1);
    assert_has(&checks["nvcc"], &["[fault]", "Unknown option '-x'"]);
    assert!(!checks["nvcc"].contains("host compiler"), "{}", checks["nvcc"]);
    assert_has(&checks["host compiler"], &["[ok]"]);

    let mut project = Project::new();
    let too_new = project.script("g++", r#"exec g++ -U__GNUC__ -D__GNUC__=99 "$@""#);
    let checks = doctor(project.env("NVCC_CCBIN", too_new), 1);
    assert_has(&checks["host compiler"], &["[fault]", "NVCC_CCBIN"]);
    assert_has(&checks["nvcc"], &["[fault]", "no fit host compiler"]);
    let dead = project.script("dead", "exit 1");
    assert_has(&doctor(project.env("NVCC_CCBIN", dead), 1)["host compiler"], &["[fault]"]);
}

#[cfg(unix)]
#[test]
fn doctor_judges_cudarc_by_the_nvcc_on_path() {
    use crate::cudarc::nvcc_reporting;
    let mut project = Project::new();
    // cudarc runs its script for a crate that builds from a bundle too.
    project.without_toolkit().unset("CUDARC_CUDA_VERSION");
    let mut with_nvcc =
        |script: &str| doctor(project.stand_in("nvcc", script), 1)["cudarc"].clone();
    assert_has(with_nvcc(&nvcc_reporting("11.5")), &["[ok]", "CUDA 11.5"]);
    assert_has(with_nvcc("exit 1"), &["[ok]", "newest bindings"]);
    assert_has(with_nvcc(&nvcc_reporting("10.1")), &["[warning]", "CUDARC_CUDA_VERSION=11040"]);
    assert_has(with_nvcc(&format!("echo hello; {}", nvcc_reporting("13.0"))), &["fourth line"]);
    let cures = ["[warning]", "CUDA 19.9", "CUDARC_CUDA_VERSION=13040", "`cuda-13040`"];
    assert_has(with_nvcc(&nvcc_reporting("19.9")), &cures);

    let mut with_variable =
        |value| doctor(project.env("CUDARC_CUDA_VERSION", value), 1)["cudarc"].clone();
    assert_has(with_variable("13040"), &["[ok]"]);
    assert_has(with_variable("13.0"), &["[warning]", "CUDARC_CUDA_VERSION=13.0"]);
}

#[cfg(unix)]
#[test]
fn a_missing_temporary_folder_is_named_and_no_toolkit_is_blamed() {
    let mut project = Project::simple();
    let missing = project.root.join("missing");
    project.env("TMPDIR", &missing);
    let checks = doctor(&project, 1);
    assert_has(&checks["TMPDIR"], &["[fault]", "there is no such folder"]);
    assert!(!checks.contains_key("toolkit"));
    for command in ["toolkit list", "toolkit install", "compile k.cu -o out"] {
        assert_has(&facts(&project, command, 1)["error"], &["TMPDIR=", "there is no such folder"]);
    }
    assert!(!missing.exists());
    facts(&project, "cache size", 0);
}

/// A project with a cache folder of its own, and a pip that has only NVIDIA's meta-package.
#[cfg(unix)]
fn with_stand_in_pip() -> Project {
    let pip = r#"case "$*" in
        *--version) ;;
        *--no-deps*)
            while [ "$1" != --target ]; do shift; done
            mkdir "$2/cuda_toolkit-13.0.2.dist-info"
            printf 'Provides-Extra: %s\n' cublas curand nvcc > "$2/cuda_toolkit-13.0.2.dist-info/METADATA" ;;
        *) echo "$*" > downloaded; exit 1 ;;
    esac"#;
    let mut project = Project::new();
    let cache = project.root.join("cache");
    project.env("XDG_CACHE_HOME", cache).stand_in("python3", pip);
    project
}

#[cfg(unix)]
#[test]
fn a_wrong_component_gives_the_right_ones_before_any_download() {
    let project = with_stand_in_pip();
    let downloaded = project.root.join("downloaded");
    for wrong in ["cublass", "a]b"] {
        let error = &facts(&project, &format!("toolkit install --with curand,{wrong}"), 1)["error"];
        assert_has(
            error.as_str().unwrap(),
            &[wrong, "`--with` takes cublas, cuobjdump, curand, nvdisasm\n"],
        );
        assert!(!downloaded.exists());
    }
    assert_has(
        &facts(&project, "toolkit install --with cuBLAS,nvdisasm", 1)["error"],
        &["pip failed"],
    );
    assert_has(
        std::fs::read_to_string(downloaded).unwrap(),
        &[",cublas,", "nvidia-cuda-nvdisasm==13.*"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn installing_again_makes_a_toolkit_s_libraries_linkable() {
    let project = with_stand_in_pip();
    let install = "cache/gpu-build/toolkits/cuda-13.0.88";
    let root = format!("{install}/nvidia/cu13");
    crate::toolkits::wrapped(&project, &root, "");
    let header = "#define cuMemAlloc cuMemAlloc_v2\n#define cuMemcpy __CUDA_API_PTDS(cuMemcpy)\n\
        CUresult CUDAAPI\ncuInit(unsigned flags);";
    let program = "int cublasCreate_v2(void), cuInit(void), \
        cuMemAlloc_v2(void), cuMemcpy_ptds(void);\n\
        int main(int count, char** args) {\n\
            return count > 1 ? cuMemAlloc_v2() + cuMemcpy_ptds() : cublasCreate_v2() + cuInit();\n}";
    project
        .write(format!("{install}/components.txt"), "cublas")
        .write(format!("{root}/include/cuda.h"), header)
        .write(format!("{root}/lib/libnvrtc.alt.so.13"), "")
        .write("cublas.c", "int cublasCreate_v2(void) { return 100; }")
        .write("main.c", program);
    let cc = |args: String| project.program("cc").args(args.split(' ')).output().unwrap().status;
    let library =
        format!("-shared -Wl,-soname,libcublas.so.13 cublas.c -o {root}/lib/libcublas.so.13");
    assert!(cc(library).success());
    let link = format!("main.c -o main -L{root}/lib64 -L{root}/lib/stubs -lcublas -lcuda");
    assert!(!cc(link.clone()).success());

    for _ in 0..2 {
        facts(&project, "toolkit install --with cublas", 0);
        assert!(cc(link.clone()).success());
    }
    assert!(!project.root.join("downloaded").exists());
    assert!(!project.root.join(format!("{root}/lib/libnvrtc.alt.so")).exists());

    // The program asks for the driver by its versioned name. Given the stub, it gets its status.
    let stub = project.root.join(format!("{root}/lib/stubs/libcuda.so"));
    project.write("driver/libcuda.so.1", std::fs::read(stub).unwrap());
    let mut main = project.program(project.root.join("main").to_str().unwrap());
    let status = main.env("LD_LIBRARY_PATH", format!("driver:{root}/lib")).status().unwrap();
    assert_eq!(status.code(), Some(100 + 34));
}

#[cfg(target_os = "linux")]
#[test]
fn compile_builds_a_library_and_says_how_to_link_it() {
    let project = Project::with_cases(&["links.cu"]);
    let compiled = facts(&project, "compile links.cu -o out --archs 90 --library ops -l cuda", 0);
    let declarations = std::fs::read_to_string(compiled["generated_file"].as_str().unwrap());
    assert_has(declarations.unwrap(), &["pub fn driver_version() -> i32"]);
    assert_has(&compiled["modules"][0]["rustc_arguments"], &["=ops", "=cuda"]);
    assert!(project.root.join("out/gpu-build/kernels.libraries/libops.a").is_file());
}
