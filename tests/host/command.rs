//! The `gpu-build` command.

use gpu_build_tests::harness::assert_has;
use serde_json::{Value, json};

use crate::project::Project;

/// The exit code, standard output and standard error.
fn run(project: &Project, args: &str) -> (i32, String, String) {
    let mut command = project.program(env!("CARGO_BIN_EXE_command"));
    let output = command.args(args.split(' ')).env_remove("OUT_DIR").output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[track_caller]
fn facts(project: &Project, args: &str, expected_code: i32) -> Value {
    let (code, stdout, stderr) = run(project, &format!("{args} --json"));
    assert_eq!(code, expected_code, "{stdout}{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

const SPILLING: &str = "__global__ void big(float* x) { float v[N];\n#pragma unroll\nfor (int i = 0; i < N; ++i) v[i] = x[i];\n\
    __syncthreads();\n#pragma unroll\nfor (int i = 0; i < N; ++i) x[i * 3] = v[N - 1 - i] * v[i]; }";

#[test]
fn what_compile_makes_inspect_lists() {
    let project = Project::simple();
    project.write("big.cu", SPILLING);
    let compiled = facts(
        &project,
        "compile . -o out --archs 90 -DN=64 --flag -maxrregcount=24 --format fatbin,cubin --export prebuilt",
        0,
    );
    assert_eq!(
        (&compiled["targets"], &compiled["modules"][1]["kernels"]),
        (&json!(["sm_90"]), &json!(1))
    );
    assert!(std::path::Path::new(compiled["generated_file"].as_str().unwrap()).is_file());

    let [bundle, fatbin, cubin] = [
        "prebuilt/kernels.gpubundle",
        "out/gpu-build/kernels/big.fatbin",
        "out/gpu-build/kernels/big.sm_90.cubin",
    ]
    .map(|file| facts(&project, &format!("inspect {file}"), 0)[0].clone());
    for module in [&bundle, &fatbin, &cubin] {
        let (object, kernel) = (&module["objects"][0], &module["objects"][0]["kernels"][0]);
        assert_eq!(
            (&object["target"], &kernel["name"], &kernel["registers"]),
            (&json!("sm_90"), &json!("big"), &json!(24))
        );
        assert!(kernel["local_bytes"].as_u64() > Some(0));
    }
    assert!(bundle["objects"][0]["kernels"][0]["spills"]["stores"].as_u64() > Some(0));
    assert_eq!(fatbin["name"], "big");
    assert_eq!(
        fatbin["bytes"],
        project.root.join("out/gpu-build/kernels/big.fatbin").metadata().unwrap().len()
    );

    let (code, table, _) =
        run(&project, &format!("inspect {}", std::env::current_exe().unwrap().display()));
    assert_eq!(code, 0);
    assert_has(table, &["module basic: ", "registers", "compute_", "scale_f32"]);
}

#[test]
fn failures_have_exit_codes_and_json() {
    let project = Project::simple();
    project.write("bad.cu", "nonsense");
    assert_has(
        &facts(&project, "compile bad.cu -o out --archs 90", 1)["error"],
        &["bad.cu(1): error"],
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

#[cfg(unix)]
#[test]
fn doctor_names_each_fault_and_its_cure() {
    use crate::toolkits::{reporting, wrapped};
    let mut project = Project::new();
    let check = |project: &Project, name: &str, code| {
        let checks = facts(project, "doctor", code);
        let check = checks.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
        format!("{} {}", check["status"], check["detail"])
    };
    assert_has(check(&project, "host compiler", 0), &["\"ok\"", "works with nvcc"]);
    assert_eq!(facts(&project, "toolkit list", 0)[0]["in_use"], true);
    let future = wrapped(&project, "future", &reporting("19.9"));
    project.env("CUDA_PATH", future).stand_in("nvidia-smi", "echo 25.0");
    assert_has(check(&project, "cudarc", 0), &["warning", "CUDARC_CUDA_VERSION=130"]);
    assert_has(check(&project, "GPUs", 0), &["sm_250", "a newer toolkit"]);
    assert_has(
        check(project.env("NVCC_CCBIN", "/no/g++"), "host compiler", 1),
        &["fault", "NVCC_CCBIN"],
    );
    assert_has(check(project.without_toolkit(), "toolkit", 1), &["fault", "bin/nvcc"]);
}
