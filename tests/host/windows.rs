//! What is particular to Windows: its paths, MSVC, and tools that print their messages on standard output.

use std::fs;
use std::path::Path;

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::{KERNEL, Project, fixture};

const COMPILERS: [&str; 2] = ["compiler=nvcc", "compiler=nvrtc"];
const STORES_A: &str = "extern \"C\" __global__ void k(int* x) { *x = A; }\n";

#[test]
fn an_edited_header_is_seen_however_its_path_is_written() {
    for (compiler, folder) in
        COMPILERS.into_iter().flat_map(|one| [(one, "plain"), (one, "José (O'Neil)")])
    {
        let project = Project::named(folder);
        let outside = project.root.with_file_name("déjà vu");
        project.write("kernels/k.cu", format!("#include \"inc\\k.h\"\n#include <t.h>\n{STORES_A}"));
        project
            .write("kernels/inc/k.h", "#define A (B + 1000)")
            .write(outside.join("t.h"), "#define B 1");
        let include = format!("include={}", outside.display());
        let settings = [compiler, "archs=90", "formats=ptx", &include, r"file=kernels\k.cu"];

        let built = project.build(&settings);
        assert_has(built.text("k.sm_90.ptx"), &["1001"]);
        assert_eq!(built.warnings(), "", "{compiler}");
        let watched = built.directives("rerun-if-changed");
        for header in [Path::new(r"kernels\inc\k.h"), &outside.join("t.h")] {
            assert!(
                watched.iter().any(|path| Path::new(path) == header),
                "{compiler}: {watched:?}"
            );
        }
        // It holds the target folder, so Cargo would run the script on every build.
        assert!(!watched.contains(&"."), "{compiler}");
        assert_eq!(project.build(&settings).jobs("k", "compile"), 0, "{compiler}");

        project.write("kernels/inc/k.h", "#define A (B + 2000)");
        assert_has(project.build(&settings).text("k.sm_90.ptx"), &["2001"]);
        project.write(outside.join("t.h"), "#define B 2");
        assert_has(project.build(&settings).text("k.sm_90.ptx"), &["2002"]);
    }
}

#[test]
fn nvcc_takes_paths_and_macros_that_a_command_line_cannot_hold() {
    let mut project = Project::named("核 & 100%");
    let temp = project.root.with_file_name("Téo (temp)");
    fs::create_dir(&temp).unwrap();
    let text = "#include <h.h>\nstatic __device__ int hidden;\n\
                template <int N> static __global__ void t(const char** x) { *x = TEXT + A; hidden = N; }";
    project.write("a^b/核.cu", text).write("头/h.h", "#define A 1");
    let settings = [
        "archs=90",
        "formats=ptx",
        "include=头",
        "define=TEXT=\"%PATH% > ^&\"",
        "module=k",
        "file=a^b/核.cu",
        "instances=t<7>",
    ];
    let built = project.env("TMP", &temp).build(&settings);
    assert_eq!(built.launchers(), ["t"]);
    // These are the bytes of `%PATH%`.
    assert_has(built.text("k.sm_90.ptx"), &["37, 80, 65, 84, 72, 37"]);
}

#[test]
fn errors_and_warnings_are_the_tools_own_words_and_no_more() {
    let project = Project::new();
    let error = |name: &str, text: &str| {
        project.write(name, text).error(&["archs=90", &format!("file={name}")])
    };
    let of_ptxas =
        error("bad.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { nonsense; }");
    assert_has(&of_ptxas, &["nonsense"]);
    assert!(!of_ptxas.contains("crashed"), "{of_ptxas}");
    assert_has(
        error("a.cu", "__global__ void k() { unknown(); }"),
        &["a.cu:1: error", "\"unknown\" is undefined"],
    );
    assert_has(error("b.cu", "#include \"missing.h\""), &["b.cu", "missing.h"]);

    let project = Project::simple();
    let refused = project.error(&["archs=90", "file=k.cu", "flag=--no-such-option"]);
    assert_has(&refused, &["Unknown option '--no-such-option'"]);
    assert!(!refused.contains("crashed"), "{refused}");
    project.write("w.cu", "extern \"C\" __global__ void w() { int unused; }");
    let built = project.build(&["archs=90", "file=w.cu"]);
    assert_eq!(
        built.warnings().lines().filter(|line| !line.starts_with(' ')).count(),
        1,
        "{}",
        built.warnings()
    );
    assert_has(built.warnings(), &["w.cu:1: warning", "\"unused\""]);
    assert_has(&built.report, &["w.cu takes the plain route: MSVC is the host compiler"]);

    project.write("host.cpp", "int broken(");
    assert_has(
        project.error(&["archs=90", "library=l", "file=host.cpp"]),
        &["host.cpp(1", "error"],
    );
}

#[test]
fn msvc_gets_the_flags_that_cuda_13_needs_unless_the_script_has_its_own() {
    let project = Project::new();
    project.write("k.cu", format!("static_assert(_MSVC_LANG == WANTED, \"\");\n{KERNEL}"));
    let built =
        project.build(&["archs=90", "define=WANTED=201703L", "flag=--verbose", "file=k.cu"]);
    assert_has(&built.report, &["/Zc:preprocessor", "/utf-8"]);
    project.build(&["archs=90", "define=WANTED=202002L", "std=c++20", "file=k.cu"]);
}

#[test]
fn a_library_s_functions_are_declared_from_codeview() {
    let project = Project::new();
    project.copy("library", &["ops.cu", "c.c"]);
    let built = project.build(&["archs=90", "library=ops", "file=ops.cu", "file=c.c"]);
    assert_eq!(built.warnings(), "");
    let rust = built.declarations("ops");
    assert_has(
        &rust,
        &["/// Sums up a shape.", "shape: geometry_Shape,", "count: usize,", "pub fn count_up("],
    );
    for name in [
        "a_kernel",
        "on_the_device",
        "mangled",
        "is_inline",
        "only_declared",
        "is_static",
        "by_copy",
    ] {
        assert!(!rust.contains(name), "{name}");
    }
    assert_has(&built.report, &["by_copy", "its own way to be copied"]);
}

#[test]
fn what_codeview_leaves_out_is_read_from_the_text_or_not_guessed() {
    let source = r#"#include <cstdint>
        using Index = size_t;
        typedef struct { Index length; uintptr_t* places; unsigned low : 3, high : 5; } Span;
        struct Wide { alignas(16) float x[4]; };
        typedef Wide wide_t;
        template <int N> struct alignas(4 * N) Odd { float x[N]; };
        struct Built { int x; Built(int x) : x(x) {} };
        struct Holder { Built inner; };
        struct Owner { int* p; ~Owner(); };
        extern "C" {
        Index length(Span span, const wide_t* wide, Odd<4>* odd, int) { return span.length; }
        int unwrap(Built built) { return built.x; }
        Built make() { return 1; }
        Holder hold() { return {1}; }
        float first(Odd<4> odd) { return odd.x[0]; }
        void drop(Owner owner) {}
        int __vectorcall other(int x) { return x; }
        }"#;
    let project = Project::new();
    let built = project.write("a.cpp", source).build(&[
        "archs=90",
        "library=l",
        "file=a.cpp",
        "flag=-Xcompiler=/bigobj",
    ]);
    let rust = built.declarations("l");
    let declared = [
        "pub length: usize,",
        "pub places: *mut usize,",
        ") -> usize;",
        "fn set_high(",
        "align(16)",
        "pub use self::Wide as wide_t;",
        "odd: *mut Odd_4,",
        "pub fn unwrap(",
    ];
    assert_has(&rust, &declared);
    for name in ["make", "hold", "first", "drop", "other"] {
        assert!(!rust.contains(&format!("pub fn {name}")), "{name}");
    }
    assert_has(
        &built.report,
        &["it returns `Built`", "it returns `Holder`", "`Odd<4>` by value", "`Owner` by value"],
    );
}

#[test]
fn device_code_is_linked_in_modules_and_in_libraries() {
    let project = Project::new();
    project
        .write("a.cu", "__device__ int f(); extern \"C\" __global__ void k(int* x) { *x = f(); }");
    project.write("b.cu", "__device__ int f() { return 7; }");
    let files = ["file=a.cu", "file=b.cu"];
    let settings = [
        &["archs=90", "module=separate"],
        &files[..],
        &["module=optimised", "lto"],
        &files,
        &["library=l", "relocatable"],
        &files,
    ];
    let built = project.build(&settings.concat());
    assert_eq!(built.launchers(), ["k", "k"]);
    assert_eq!(built.warnings(), "");
}

#[cfg(has_llvm)]
#[test]
fn ir_is_compiled_by_the_llvm_of_a_conda_environment() {
    let mut project = Project::with_routes();
    let settings = ["archs=90", "formats=ptx", "link=helpers.ll", "file=math.ll"];
    assert_has(project.build(&settings).text("math.sm_90.ptx"), &[".entry apply("]);
    project.write("bad.ll", "define void @k( {");
    assert_has(project.error(&["archs=90", "file=bad.ll"]), &["bad.ll:1"]);
    assert_has(
        project.env("GPU_BUILD_LLVM", "nowhere").error(&settings),
        &["LLVM 20 or later", "nowhere"],
    );
}

#[test]
fn cargo_builds_a_crate_that_calls_libraries_and_then_finds_it_fresh() {
    let downstream = Crate::new("2021", "gpu-runtime", "");
    let project = &downstream.project;
    for name in ["ops.cu", "c.c", "more.cpp", "letters.cu"] {
        project.write(format!("cuda/{name}"), fixture(&format!("library/{name}")));
    }
    let script = String::from_utf8(fixture("library/build.rs")).unwrap();
    project.write("build.rs", script.replace("file(\"", "file(\"cuda/"));
    project.write("src/main.rs", fixture("library/main.rs"));
    let output = downstream.succeeds(&["run"]);
    assert_has(&output, &["every call gave its result"]);
    assert!(!output.contains("warning"), "{output}");
    let again = downstream.succeeds(&["build", "--verbose"]);
    assert!(!again.contains("Compiling"), "{again}");
}
