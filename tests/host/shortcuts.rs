//! Each shortcut spares work, and a build without it has the same machine code and the same Rust.

use gpu_build_tests::harness::assert_has;

use crate::machine_code::by_symbol;
use crate::project::{Built, Project};

const SOURCE: &str = "template <class T> struct Box { private: T* p; public: __device__ T& at(int i) { return p[i]; } };\n\
    /// Doubles.\nextern \"C\" __global__ void twice(Box<float> x) { x.at(threadIdx.x) *= 2; }\n\
    extern \"C\" __global__ void first(int* x) { x[0] = x[1] + 1; }\n\
    extern \"C\" __global__ void second(int* x) { x[1] = x[2] * 3; }\n\
    extern \"C\" __global__ void third(int* x) { x[2] = x[3] ^ 5; }\n";
const BIT_FIELD: &str =
    "struct Bits { int low : 3; };\n__global__ void k(Bits b, int* x) { *x = b.low; }\n";
const MENTIONS_TARGET: &str = "__global__ void k(int* x) { *x = __CUDA_ARCH__; }\n";

/// The generated Rust, without the sizes of the images.
pub fn api(built: &Built) -> Vec<String> {
    built.rust().lines().filter(|line| !line.contains("Aligned<")).map(str::to_owned).collect()
}

/// The shortcuts that the report says a module's source took.
pub fn taken<'a>(built: &'a Built, module: &str) -> Vec<&'a str> {
    let line = built.section(module).lines().find_map(|line| line.split_once(" took "));
    line.map_or(Vec::new(), |(_, names)| names.split(", ").collect())
}

/// Gives the jobs of a stage with the shortcut and without. The first setting lists the targets to build.
#[track_caller]
fn on_and_off(shortcut: &str, source: &str, settings: &[&str], stage: &str) -> [u32; 2] {
    let (built_archs, settings) = settings.split_first().unwrap();
    let build = |turned_off: &str| {
        let mut project = Project::new();
        project.env("GPU_BUILD_PLAIN", turned_off).env("GPU_BUILD_ARCHS", built_archs);
        let built = project
            .write("k.cu", source)
            .build(&[&["file=k.cu", "formats=cubin"], settings].concat());
        assert_eq!(
            taken(&built, "k").contains(&shortcut),
            turned_off.is_empty(),
            "{}",
            built.report
        );
        let cubins = built_archs.split(';').map(|arch| built.image(&format!("k.sm_{arch}.cubin")));
        let code = Vec::from_iter(cubins.map(|cubin| by_symbol(&cubin).unwrap()));
        (api(&built), code, built.jobs("k", stage), built.report)
    };
    let (on, off) = (build(""), build(shortcut));
    assert_has(off.3, &["GPU_BUILD_PLAIN"]);
    assert_eq!(on.0, off.0);
    assert!(on.1 == off.1 && !on.1[0].is_empty(), "the machine code differs");
    [on.2, off.2]
}

#[test]
fn steps() {
    assert_eq!(on_and_off("steps", SOURCE, &["90", "archs=90"], "compile"), [1, 1]);
}

#[test]
fn compact() {
    on_and_off("compact", SOURCE, &["90", "archs=90"], "compile");
    let after_a_comment = ["", "compact"].map(|turned_off| {
        let mut project = Project::new();
        project.env("GPU_BUILD_PLAIN", turned_off);
        project.write("k.cu", SOURCE).build(&["file=k.cu", "archs=90"]);
        let edited = project.write("k.cu", format!("// New.\n{SOURCE}"));
        edited.build(&["file=k.cu", "archs=90"]).jobs("k", "compile")
    });
    assert_eq!(after_a_comment, [0, 1]);
}

#[test]
fn shared_targets() {
    assert_eq!(on_and_off("shared-targets", SOURCE, &["80;89", "archs=80;89"], "compile"), [1, 2]);
}

#[test]
fn split() {
    assert_eq!(on_and_off("split", SOURCE, &["90", "archs=90", "split"], "compile"), [3, 1]);
}

#[test]
fn pieces() {
    assert_eq!(on_and_off("pieces", SOURCE, &["90", "archs=90", "split"], "link"), [1, 0]);
}

#[test]
fn lowered_c() {
    assert_eq!(on_and_off("lowered-c", SOURCE, &["90", "archs=90"], "reflect"), [0, 2]);
}

#[test]
fn drafts() {
    on_and_off("drafts", SOURCE, &["90", "archs=75;80;90"], "preprocess");
}

#[test]
fn same_kernels() {
    let jobs = on_and_off("same-kernels", MENTIONS_TARGET, &["90", "archs=75;80;90"], "reflect");
    assert_eq!(jobs, [0, 2]);
}

#[test]
fn the_report_says_why_a_shortcut_was_not_taken() {
    let mut project = Project::new();
    let built = project.write("k.cu", BIT_FIELD).build(&["file=k.cu", "archs=90", "line_info"]);
    let reasons = [
        "k.cu did not take compact, split, pieces: it has line info or debug info",
        "k.cu did not take shared-targets: one target is built",
        "k.cu did not take lowered-c: lowered C does not describe `Bits`",
        "k.cu did not take drafts, same-kernels: every target is built",
    ];
    assert_has(built.section("k"), &reasons);
    let error = project.env("GPU_BUILD_PLAIN", "fast").error(&["file=k.cu", "archs=90"]);
    assert_has(error, &["GPU_BUILD_PLAIN=fast", "give 1", "lowered-c"]);
}

#[test]
fn without_launchers_nothing_is_described() {
    let mut project = Project::new();
    project.write("k.cu", BIT_FIELD).write("ops.cu", "extern \"C\" int one() { return 1; }");
    project.write("cpp.cu", "int two() { return 2; }");
    let libraries = ["library=ops", "file=ops.cu", "library=cpp", "file=cpp.cu"];
    let settings = [&["file=k.cu", "archs=80;90"][..], &libraries].concat();
    let with = project.env("GPU_BUILD_ARCHS", "90").build(&settings);
    // The second library has no C symbol to declare.
    let (_, cpp) = with.report.split_once("library libcpp").unwrap();
    assert!(!cpp.split("\nlibrary").next().unwrap().contains(" reflect "), "{}", with.report);
    assert_eq!(with.launchers(), ["k"]);

    let mut fresh = Project::new();
    fresh.env("GPU_BUILD_ARCHS", "90").write("k.cu", BIT_FIELD);
    fresh
        .write("ops.cu", "extern \"C\" int one() { return 1; }")
        .write("cpp.cu", "int two() { return 2; }");
    let without = fresh.build(&[&["no_launchers"][..], &settings].concat());
    assert!(!without.report.contains(" reflect ") && !without.report.contains("sm_80"));
    assert!(without.launchers().is_empty() && !without.rust().contains("Bits"));
    assert!(without.image("k.fatbin") == with.image("k.fatbin"));
}

#[test]
fn nested_templates_cost_in_proportion_to_their_distinct_types() {
    let mut source =
        "template <class A, class B> struct P { A a; B b; };\ntypedef int T0;\n".to_owned();
    for depth in 1..=20 {
        source += &format!("typedef P<T{0}, T{0}> T{depth};\n", depth - 1);
    }
    let project = Project::new();
    project.write(
        "k.cu",
        source + "__global__ void k(T20* x, int* size) { *size = sizeof *x + (x + 1 == nullptr); }",
    );
    let rust = project.build(&["file=k.cu", "archs=90"]).rust();
    assert!(rust.len() < 100_000, "{} bytes", rust.len());
    assert_has(rust, &["pub unsafe fn k"]);
}
