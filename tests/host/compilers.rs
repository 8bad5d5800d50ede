//! The choice between NVRTC and nvcc.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const WITH_STANDARD_HEADERS: &str = "#include <cstdint>\n#include <cmath>\n#include <cfloat>\n#include <cstddef>\n#include <limits>\n#include <type_traits>\n\
    static_assert(std::is_same<std::int64_t, int64_t>::value, \"\");\n\
    __global__ void k(int64_t n, const uint8_t* bytes, std::size_t i, float* x) {\n\
    x[i] = std::sqrt(x[n]) * float(M_PI) + FLT_EPSILON + std::numeric_limits<uint8_t>::digits * bytes[0] - (x[1] < INFINITY); }";

#[test]
fn the_choice_changes_neither_the_api_nor_the_machine_code() {
    let project = Project::new();
    let kernels = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    for name in ["basic.cu", "values.cu", "shared.cuh", "templates.cuh"] {
        project.write(name, std::fs::read(kernels.join(name)).unwrap());
    }
    project.write("standard.cu", WITH_STANDARD_HEADERS);
    let templates = [
        "module=t",
        "file=templates.cuh",
        "define=OFFSET=1",
        "instantiate=a=total<float, 3>",
        "instantiate=b=store(int*, int)",
    ];
    let result = |compiler| {
        let built = project.build(
            &[&["dir=.", "archs=90", "formats=ptx,cubin", compiler], &templates[..]].concat(),
        );
        let rust: Vec<_> = built
            .rust()
            .lines()
            .filter(|line| !line.contains("Aligned<"))
            .map(str::to_owned)
            .collect();
        (rust, built.image("standard.sm_90.cubin"))
    };
    let (by_nvcc, by_nvrtc) = (result("compiler=nvcc"), result("compiler=nvrtc"));
    assert_eq!(by_nvcc.0.iter().zip(&by_nvrtc.0).find(|(a, b)| a != b), None);
    assert!(by_nvcc == by_nvrtc);
}

#[test]
fn the_report_says_which_ran_and_why() {
    let project = Project::new();
    project
        .write("device.cu", KERNEL)
        .write("host.cu", format!("{KERNEL}void launch() {{ k<<<1, 1>>>(0); }}"));
    project
        .write("gnu.cu", format!("#ifdef __GNUC__\n{KERNEL}#endif"))
        .write("computed.cu", format!("#define H <stdint.h>\n#include H\n{KERNEL}"));
    project.write("shared.cu", format!("__shared__ int staged;\n{KERNEL}"));
    project
        .write("stage.cuh", "inline __device__ float& stage() { __shared__ float s; return s; }");
    project
        .write("calls.cu", format!("#include \"stage.cuh\"\n{}", KERNEL.replace("1;", "stage();")));
    project.write("includes.cu", format!("#include \"stage.cuh\"\n{KERNEL}"));
    for _ in 0..2 {
        let built = project.build(&["dir=.", "archs=90"]);
        assert_has(built.section("calls"), &["by nvcc, since stage.cuh uses __shared__"]);
        assert_has(built.section("includes"), &["by NVRTC"]);
        assert_has(built.section("device"), &["by NVRTC, since the source is device code alone"]);
        assert_has(
            built.section("host"),
            &["by nvcc, since NVRTC could not build it: host.cu(2): error"],
        );
        assert_has(built.section("gnu"), &["by nvcc, since gnu.cu uses __GNUC__"]);
        assert_has(
            built.section("computed"),
            &["by nvcc, since computed.cu includes through a macro"],
        );
        assert_eq!(built.launchers(), ["k"; 7]);
        assert_has(built.section("shared"), &["by nvcc, since shared.cu uses __shared__"]);
    }
    assert_eq!(project.build(&["dir=.", "archs=90"]).rebuilt(), [""; 0]);
    assert_has(
        project.error(&["file=host.cu", "archs=90", "compiler=nvrtc"]),
        &["host.cu(2): error"],
    );
}

#[cfg(unix)]
#[test]
fn device_code_needs_no_host_compiler() {
    let mut project = Project::new();
    project
        .env("CUDA_PATH", crate::project::real_toolkit())
        .env("PATH", "/nowhere")
        .unset("CXX")
        .unset("NVCC_CCBIN");
    let built = project.write("k.cu", WITH_STANDARD_HEADERS).build(&["file=k.cu", "archs=90"]);
    assert_eq!(built.launchers(), ["k"]);
    assert_eq!(project.build(&["file=k.cu", "archs=90", "split"]).launchers(), ["k"]);
    let error = project.write("k.cu", "#include <unistd.h>").error(&["file=k.cu", "archs=90"]);
    assert_has(error, &["unistd.h", "a C++ compiler for nvcc was not found", "NVCC_CCBIN"]);
}

#[test]
fn fast_compile_reaches_both_compilers_and_ptxas() {
    let project = Project::new();
    project.write(
        "k.cu",
        "__global__ void k(float* x) { for (int i = 0; i < 16; ++i) x[i] *= x[i + 1]; }",
    );
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let ptx = |more: &[&str]| {
            project
                .build(&[&["file=k.cu", "archs=90", "formats=ptx,cubin", compiler], more].concat())
        };
        assert_eq!(ptx(&[]).text("k.sm_90.ptx").matches("mul.f32").count(), 16);
        let fast = ptx(&["fast_compile"]);
        assert!(fast.text("k.sm_90.ptx").matches("mul.f32").count() < 16);
        assert_has(fast.rust(), &["--Ofast-compile=max"]);
    }
}
