//! What makes a build fast does spare the work, and leaves the machine code as nvcc has it.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::machine_code::by_symbol;
use crate::project::{Built, Project, real_release};
use crate::shortcuts::taken;

/// Its loop is unrolled differently for some targets, and more so with launch bounds.
const SCAN: &str = "template <int N> __global__ void BOUNDS scan(const float* x, float* y, int n) {\n\
    float state[N] = {};\n\
    for (int t = 0; t < n; t++) {\n\
        float sum = 0;\n\
        for (int i = 0; i < N; i++) { state[i] = state[i] * __expf(x[t]) + x[t * N + i]; sum += state[i]; }\n\
        for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);\n\
        y[t] = sum;\n\
    }\n}\n\
    template __global__ void scan<2>(const float*, float*, int);\n\
    template __global__ void scan<4>(const float*, float*, int);\n";

#[track_caller]
fn assert_code_is_nvcc_s(project: &Project, built: &Built, module: &str, arch: &str) {
    project.nvcc(&[
        "-cubin",
        &format!("-arch=sm_{arch}"),
        &format!("{module}.cu"),
        "-o",
        "target/nvcc.cubin",
    ]);
    let theirs = by_symbol(&fs::read(project.root.join("target/nvcc.cubin")).unwrap()).unwrap();
    let ours = by_symbol(&built.image(&format!("{module}.sm_{arch}.cubin"))).unwrap();
    assert!(!ours.is_empty() && ours == theirs, "{module} for sm_{arch}");
}

#[test]
fn targets_share_a_compile_only_where_the_code_stays_the_same() {
    let project = Project::new();
    project.write("free.cu", SCAN.replace("BOUNDS", ""));
    project.write("bounded.cu", SCAN.replace("BOUNDS", "__launch_bounds__(32, 1)"));
    let has_blackwell = real_release() >= (12, 8);
    let archs = if has_blackwell { "80;89;100;120" } else { "80;89" };
    let built = project.build(&["dir=.", &format!("archs={archs}"), "formats=cubin"]);
    let compiles = ["free", "bounded"].map(|module| built.jobs(module, "compile"));
    assert_eq!(compiles, if has_blackwell { [2, 3] } else { [1, 2] });
    assert_code_is_nvcc_s(&project, &built, "free", "89");
    assert_code_is_nvcc_s(&project, &built, "bounded", "89");
    if has_blackwell {
        assert_code_is_nvcc_s(&project, &built, "free", "120");
        assert_code_is_nvcc_s(&project, &built, "bounded", "120");
    }
}

fn templates(comment: &str, factor: u32) -> String {
    let mut text = format!(
        "{comment}\nextern __shared__ float room[];\n\
         template <class T, int N> __global__ void scale(T* x) {{ int unused; x[N] *= {factor}; }}\n\
         template <class T, int N> __global__ void stage(T* x) {{\n\
             __shared__ T own[N + 1]; own[threadIdx.x] = *x; __syncthreads(); *x = own[N] / room[1];\n}}\n\
         extern \"C\" void run(float* x, int* y) {{\n"
    );
    for n in 0..8 {
        text += &format!("scale<float, {n}><<<1, 1>>>(x); stage<int, {n}><<<1, 1>>>(y);\n");
    }
    text + "}\n"
}

#[test]
fn an_edit_to_a_template_compiles_that_template_alone() {
    const BUILD: [&str; 3] = ["file=k.cu", "archs=90", "formats=ptx,cubin"];
    let project = Project::new();
    project.write("k.cu", templates("", 2)).build(&BUILD);
    let edited = project.write("k.cu", templates("", 3)).build(&BUILD);
    assert!(taken(&edited, "k").contains(&"split"));
    assert_has(edited.warnings(), &["k.cu:3: warning", "unused"]);
    assert_eq!((edited.jobs("k", "compile"), edited.jobs("k", "reflect")), (1, 0));
    assert_code_is_nvcc_s(&project, &edited, "k", "90");

    let fresh = Project::new();
    let in_parts = fresh.write("k.cu", templates("", 3)).build(&[&BUILD[..], &["split"]].concat());
    assert_eq!(in_parts.jobs("k", "compile"), 3);
    assert!(in_parts.image("k.sm_90.ptx") == edited.image("k.sm_90.ptx"));
    assert_eq!(in_parts.jobs("k", "link"), 1);
    assert_code_is_nvcc_s(&fresh, &in_parts, "k", "90");
}

#[test]
fn a_comment_compiles_nothing_and_reaches_the_documentation() {
    let project = Project::new();
    let build = |comment: &str| {
        let source = format!(
            "{comment}\n__global__ void k(int* x) {{ int unused; *x = R\"(a\n\n b)\"[*x]; }}\n\
             {comment}\nextern \"C\" void run(int* x) {{ k<<<1, 1>>>(x); }}"
        );
        project.write("k.cu", source).build(&["archs=90", "file=k.cu", "library=ops", "file=k.cu"])
    };
    build("// Old.");
    let built = build("// First.\n// Second.");
    let stages = [" compile ", " assemble ", " reflect ", " package "];
    assert!(!stages.iter().any(|stage| built.report.contains(stage)), "{}", built.report);
    assert_has(built.rust(), &["/// Second.", "`k.cu:3`"]);
    assert_has(built.warnings(), &["k.cu:3: warning"]);
    let declarations =
        fs::read_to_string(project.out_dir().join("gpu-build/ops.library.rs")).unwrap();
    assert_has(declarations, &["/// Second.", "`k.cu:8`"]);
}

#[test]
fn the_assert_of_a_newer_glibc_keeps_its_place_and_lets_comments_pass() {
    const BUILD: [&str; 3] = ["file=k.cu", "archs=90", "formats=cubin"];
    let project = Project::new();
    project.write(
        "check.h",
        "#pragma GCC system_header\n#include <cassert>\n#define check(e) (e ? void (0) : \
         __assert_fail (#e, __builtin_FILE (), __builtin_LINE (), __extension__ __PRETTY_FUNCTION__))",
    );
    let source = |comment: &str| {
        format!(
            "#include \"check.h\"\n\n__global__ void a(int* x) {{\n\ncheck(*x >\n 0);\n}}\n{comment}__global__ void b() {{}}"
        )
    };
    project.write("k.cu", source("")).build(&BUILD);
    let built = project.write("k.cu", source("// A comment.\n")).build(&BUILD);
    assert_eq!(built.jobs("k", "compile"), 0);
    assert_code_is_nvcc_s(&project, &built, "k", "90");
}
