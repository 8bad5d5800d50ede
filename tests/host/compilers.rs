//! nvcc defines what a source means. NVRTC runs only when it is asked for.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, fixture, has_option, real_release};

const WITH_STANDARD_HEADERS: &str = "#include <cstdint>\n#include <cmath>\n#include <cfloat>\n#include <cstddef>\n#include <limits>\n#include <type_traits>\n\
    static_assert(std::is_same<std::int64_t, int64_t>::value, \"\");\n\
    __global__ void k(int64_t n, const uint8_t* bytes, std::size_t i, float* x) {\n\
    x[i] = std::sqrt(x[n]) * float(M_PI) + FLT_EPSILON + std::numeric_limits<uint8_t>::digits * bytes[0] - (x[1] < INFINITY); }";

const PTX: [&str; 3] = ["file=k.cu", "archs=90", "formats=ptx"];

#[test]
fn the_default_is_nvcc_with_its_overloads_and_standard_types() {
    let project = Project::new();
    project.write(
        "k.cu",
        "#include <tuple>\n#pragma pack(push, 4)\nstruct Bits { unsigned a : 20, b : 20; };\n#pragma pack(pop)\n\
         __global__ void norm(float* o, float x, float y) { *o = sqrt(pow(x, 2) + pow(y, 2)); }\n\
         __global__ void second(const std::tuple<int, float>* in, const Bits* p, float* o) { *o = std::get<1>(*in) + p->b; }",
    );
    let built = project.build(&[&PTX[..], &["flag=--expt-relaxed-constexpr"]].concat());
    assert_has(built.section("k"), &["by nvcc\n"]);
    assert_has(built.text("k.sm_90.ptx"), &["sqrt.rn.f64"]);
    assert_has(built.rust(), &["At byte 0.\n        pub _M_head_impl: f32", "_bits0, 20, 20)"]);
}

#[test]
fn both_compilers_honour_ndebug_and_the_limits_of_pointers() {
    let project = Project::new();
    project.write(
        "k.cu",
        "#include <cassert>\n#include <stdint.h>\n#if UINTPTR_MAX == 0xffffffffffffffff\n#define V 1064\n#else\n#define V 1032\n#endif\n\
         __global__ void k(int* o) { assert(o[0] > 0); o[1] = V; }",
    );
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let ptx = |more: &[&str]| {
            project.build(&[&PTX[..], &[compiler], more].concat()).text("k.sm_90.ptx")
        };
        assert_has(ptx(&[]), &["__assertfail", "1064"]);
        assert!(!ptx(&["define=NDEBUG=of course"]).contains("__assertfail"), "{compiler}");
    }
    project.write(
        "k.cu",
        "#undef NDEBUG\n#include <cassert>\n__global__ void k(int* o) { assert(*o); }",
    );
    let built = project.build(&[&PTX[..], &["compiler=nvrtc", "define=NDEBUG=1"]].concat());
    assert_has(built.text("k.sm_90.ptx"), &["__assertfail"]);
    assert_eq!(built.warnings(), "");
}

#[test]
fn plain_device_code_has_the_same_api_and_instructions_under_both() {
    let project = Project::new();
    for name in ["basic.cu", "values.cu", "shared.cuh", "templates.cuh"] {
        project.write(name, fixture(&format!("kernels/{name}")));
    }
    if real_release() < (12, 8) {
        let error = project.error(&["file=basic.cu", "archs=90", "compiler=nvrtc"]);
        assert_has(error, &["a kernel that a macro defines", "Use nvcc"]);
        std::fs::remove_file(project.root.join("basic.cu")).unwrap();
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
        // Before CUDA 13, NVRTC spells `size_t` as its own type where it is only shown.
        let rust = built.rust().replace("unsigned long", "size_t").replace("std::size_t", "size_t");
        let rust: Vec<_> =
            rust.lines().filter(|line| !line.contains("Aligned<")).map(str::to_owned).collect();
        (rust, crate::machine_code::by_symbol(&built.image("standard.sm_90.cubin")).unwrap())
    };
    let by_nvcc = result("compiler=nvcc");
    let by_nvrtc = result("compiler=nvrtc");
    assert_eq!(by_nvcc.0.iter().zip(&by_nvrtc.0).find(|(a, b)| a != b), None);
    assert!(by_nvcc == by_nvrtc);
}

#[test]
fn nvrtc_runs_when_it_is_asked_for_and_never_for_a_source_that_nvcc_refuses() {
    let project = Project::new();
    project.write("k.cu", format!("#ifndef __CUDACC_RTC__\n#error not for nvcc\n#endif\n{KERNEL}"));
    let error = project.error(&PTX);
    assert!(error.contains("not for nvcc") && !error.contains("NVCC_CCBIN"), "{error}");
    let asked = [&PTX[..], &["compiler=nvrtc"]].concat();
    let built = project.build(&asked);
    assert_has(built.section("k"), &["by NVRTC, since it was asked for"]);
    assert_eq!(built.warnings(), "");
    assert_eq!(project.build(&asked).rebuilt(), [""; 0]);

    project.write("k.cu", "#include \"h.h\"").write("h.h", format!("// A comment.\r{KERNEL}"));
    assert_has(project.error(&asked), &["h.h", "a line ends in CR alone"]);
}

#[cfg(unix)]
#[test]
fn without_a_host_compiler_the_build_stops_and_names_both_cures() {
    let mut project = Project::new();
    project
        .env("CUDA_PATH", crate::project::real_toolkit())
        .env("PATH", "/nowhere")
        .unset("CXX")
        .unset("NVCC_CCBIN");
    project.write("k.cu", WITH_STANDARD_HEADERS);
    let build = ["file=k.cu", "archs=90"];
    let cures = ["a C++ compiler for nvcc was not found", "Install g++", "Compiler::Nvrtc"];
    assert_has(project.error(&build), &cures);
    let export = [&build[..], &["prebuilt=."]].concat();
    assert_has(project.env("GPU_BUILD_EXPORT", "a-crate").error(&export), &cures);
    assert_eq!(project.build(&[&build[..], &["compiler=nvrtc"]].concat()).launchers(), ["k"]);
}

#[test]
fn fast_compile_reaches_both_compilers_and_ptxas_where_the_toolkit_has_it() {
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
        if has_option("nvcc", "--Ofast-compile") {
            assert!(fast.text("k.sm_90.ptx").matches("mul.f32").count() < 16);
            assert_has(fast.rust(), &["--Ofast-compile=max"]);
        } else {
            assert_has(fast.warnings(), &["has no fast compile"]);
        }
    }
}
