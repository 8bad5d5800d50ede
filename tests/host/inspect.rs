//! `gpu-build inspect`: a kernel's code, its occupancy, and what changed between two builds.

use std::process::Command;

use gpu_build_tests::harness::assert_has;
use serde_json::json;

use crate::command::{facts, run};
use crate::project::{Project, real_toolkit};

const SOURCE: &str = "namespace ops {
    template <int N> __global__ void scale(float* x) {
        x[threadIdx.x] *= N + 0.5f;
    }
    template __global__ void scale<2>(float*);
    template __global__ void scale<3>(float*);
}
__global__ void twin(int* x) { *x = 1; }
__global__ void twin(double* x) { *x += 2; }";

fn built(flags: &str) -> Project {
    let project = Project::new();
    facts(
        project.write("k.cu", SOURCE),
        &format!("compile k.cu -o out --archs 80-real;90{flags}"),
        0,
    );
    project
}

#[test]
fn ptx_is_shown_by_a_kernel_s_name_with_its_source() {
    let project = built(" --flag -lineinfo --export .");
    for file in ["out", "out/gpu-build/kernels/k.fatbin", "kernels.gpubundle"] {
        let (_, text, _) = run(&project, &format!("inspect {file} --kernel ops::scale<3> --ptx"));
        assert_has(&text, &["compute_90", "// k.cu:3: x[threadIdx.x] *= N + 0.5f;", "0f40600000"]);
        assert_eq!(text.matches(".entry").count(), 1);
    }
    assert_has(run(&project, "inspect out -k k::twin(double*) --ptx").1, &["add.f64"]);
    let cases = [
        (
            "-k ops::scale --ptx",
            "choose one kernel with `--kernel`:\n  k::ops::scale<2>\n  k::ops::scale<3>",
        ),
        ("-k twin --ptx", "k::twin(int*)"),
        ("-k scal --ptx", "no kernel `scal`. It has:"),
        ("-k ops::scale<2> --sass", "choose one target with `--target`: sm_80, sm_90"),
        ("-k ops::scale<2> --ptx -t 80", "no PTX for that, but only sm_80"),
        ("-t 75", "no code for 75, but only for sm_80, sm_90"),
    ];
    for (options, expected) in cases {
        let (code, _, error) = run(&project, &format!("inspect out {options}"));
        assert_has(format!("{code} {error}"), &["1 error", expected]);
    }
}

#[test]
#[cfg_attr(not(has_nvdisasm), ignore = "needs nvdisasm")]
fn machine_code_is_shown_for_one_target() {
    let show = |project: &Project| run(project, "inspect out -k ops::scale<3> -t sm_80 --sass").1;
    let text = show(&built(" --flag -lineinfo"));
    assert_has(&text, &["sm_80", "// k.cu:3: x[threadIdx.x] *= N + 0.5f;", "FMUL", "3.5 ;"]);
    assert!(!text.contains("2.5") && !text.contains("DADD"), "{text}");
    assert_has(show(&built("")), &["line_info(true)", "FMUL"]);
}

/// It prints the blocks that NVIDIA's own calculator allows. The limits of each GPU come from its arguments.
const CALCULATOR: &str = r#"#include <cuda_occupancy.h>
    #include <cstdio>
    #include <cstdlib>
    int main(int, char** text) {
        auto next = [&] { return atoi(*++text); };
        cudaOccDeviceProp gpu; cudaOccFuncAttributes kernel; cudaOccDeviceState state; cudaOccResult result;
        int capability = next();
        gpu.computeMajor = capability / 10; gpu.computeMinor = capability % 10;
        gpu.maxThreadsPerMultiprocessor = next(); gpu.sharedMemPerMultiprocessor = next() << 10;
        gpu.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
        gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor - gpu.reservedSharedMemPerBlock;
        gpu.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024; gpu.warpSize = 32; gpu.numSms = 1;
        gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536; gpu.sharedMemPerBlock = 48 << 10;
        kernel.numRegs = next(); kernel.sharedSizeBytes = next(); kernel.numBlockBarriers = 1;
        kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
        kernel.maxDynamicSharedSizeBytes = gpu.sharedMemPerBlockOptin - kernel.sharedSizeBytes;
        int threads = next(), dynamic = next();
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, dynamic)) return 1;
        printf("%d", result.activeBlocksPerMultiprocessor);
    }"#;

const HEAVY: &str = "template <int N, int SHARED> __global__ void k(float* x) {
    __shared__ float tile[SHARED]; float v[N];
    _Pragma(\"unroll\") for (int i = 0; i < N; ++i) v[i] = x[i];
    tile[threadIdx.x] = v[0]; __syncthreads();
    _Pragma(\"unroll\") for (int i = 0; i < N; ++i) x[i * 3] = v[N - 1 - i] * v[i] + tile[1]; }
    template __global__ void k<2, 2>(float*); template __global__ void k<EXTRA + 60, 3000>(float*);";

#[test]
fn occupancy_is_what_nvidia_s_calculator_gives() {
    let project = Project::new();
    project.write("k.cu", HEAVY).write("calculator.cpp", CALCULATOR);
    let mut compile = project.program("g++");
    compile.args(["calculator.cpp", "-o", "calculator", "-I"]).arg(real_toolkit().join("include"));
    // conda has its headers here.
    compile.arg("-I").arg(real_toolkit().join("targets/x86_64-linux/include"));
    assert!(compile.status().unwrap().success());
    facts(
        &project,
        "compile k.cu -o out -DEXTRA=0 --archs 75-real;80-real;86-real;89-real;90-real",
        0,
    );
    let gpus = [[75, 1024, 64], [80, 2048, 164], [86, 1536, 100], [89, 1536, 100], [90, 2048, 228]];
    for (threads, dynamic) in [(32, 0), (100, 0), (256, 20_000), (1024, 0), (64, 90_000)] {
        let listed =
            facts(&project, &format!("inspect out --block {threads} --shared-memory {dynamic}"), 0);
        for (gpu, object) in gpus.iter().zip(listed[0]["objects"].as_array().unwrap()) {
            for kernel in object["kernels"].as_array().unwrap() {
                let figures =
                    ["registers", "shared_bytes"].map(|name| kernel[name].as_u64().unwrap());
                let numbers = gpu.iter().copied().chain(figures).chain([threads, dynamic]);
                let mut calculator = Command::new(project.root.join("calculator"));
                let blocks = calculator
                    .args(numbers.map(|number| number.to_string()))
                    .output()
                    .unwrap()
                    .stdout;
                let found = kernel["occupancy"]["blocks"].to_string();
                assert_eq!(found.as_bytes(), blocks, "{gpu:?} {threads} {dynamic} {kernel}");
            }
        }
    }
    assert_has(
        run(&project, "inspect out -t 90 --block 1024").1,
        &["2      100% threads", "0% registers"],
    );
}

#[test]
fn a_kernel_that_grows_fails_the_comparison() {
    let project = Project::new();
    project.write(
        "k.cu",
        HEAVY
            .replace("k<EXTRA + 60, 3000>", "k<60, 3000>")
            .replace("v[N];", "v[N]; if (EXTRA) x[900] = sinf(x[901]);"),
    );
    let compile = |out: &str, more: &str| {
        facts(&project, &format!("compile k.cu --archs 90 -o {out} --export {out} {more}"), 0)
    };
    compile("old", "-DEXTRA=0");
    compile("spilling", "-DEXTRA=0 --flag -maxrregcount=24");
    compile("longer", "-DEXTRA=7");
    assert_eq!(
        facts(&project, "inspect old --against old/kernels.gpubundle", 0)["changes"],
        json!([])
    );

    let (code, text, _) =
        run(&project, "inspect spilling/kernels.gpubundle --against old/kernels.gpubundle");
    assert_has(
        format!("{code} {text}"),
        &["1 k::k<60, 3000> on sm_90: registers", "-> 24\n", "spills 0 -> ", "(worse)"],
    );
    let longer = facts(&project, "inspect longer --against old -k k<2,2>", 1);
    assert_has(&longer["changes"], &[r#""figure":"code""#]);
    facts(&project, "inspect longer --against old --tolerance 100000", 0);

    project.write("k.cu", "__global__ void other() {}");
    compile("other", "-DEXTRA=0");
    assert_has(
        &facts(&project, "inspect other --against old", 1)["error"],
        &["no kernel and target in common"],
    );
}
