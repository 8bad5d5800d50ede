//! Flags mean what they mean to nvcc. `differential` compares those that shape the code.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const PTX: [&str; 3] = ["file=k.cu", "archs=90", "formats=ptx"];

fn with<'a>(base: &[&'a str], more: &[&'a str]) -> Vec<&'a str> {
    [base, more].concat()
}

#[test]
fn a_value_that_nvcc_would_cut_into_nonsense_stays_whole() {
    let project = Project::new();
    project.write("a,b/h.h", "#define H 1000").write(
        "k.cu",
        "#include <h.h>\ntemplate <int X, int Y> struct Sum { enum { value = X + Y }; };\n\
         __global__ void k(int* o) { int s[] = S; int l[] = {L}; *o = H + s[1] + l[1] + T::value + F(10, 20); }",
    );
    let flags = ["flag=-DS={1,2}", "flag=-DT=Sum<100,200>", "flag=-DF(x,y)=x+y", "flag=-Ia,b"];
    // `define` is literal, where the flag `-DL=b,c` would define two macros.
    let defines = ["define=L=b,c", "define=b=0", "define=c=5"];
    let built = project.build(&[&PTX[..], &flags, &defines].concat());
    assert_has(built.text("k.sm_90.ptx"), &["1337"]);
}

#[test]
fn a_macro_of_any_text_is_seen_by_the_toolkit_s_first_header() {
    let project = Project::new();
    // nvcc reads cuda_runtime.h before the source.
    project
        .write("first/cuda_runtime.h", "enum { early = EARLY };\n#include_next <cuda_runtime.h>");
    project.write("k.cu", "__global__ void k(int* o) { *o = early; }");
    let built = project.build(&with(&PTX, &["include=first", "define=EARLY=(1000 + 1)"]));
    assert_has(built.text("k.sm_90.ptx"), &["1001"]);
}

#[test]
fn a_macro_that_would_break_that_header_is_defined_after_it() {
    let project = Project::new();
    project.write("k.cu", "#include <cassert>\n__global__ void k(T x) { assert(x > 0); }");
    let macros = ["define=T=float", "define=NDEBUG=1"];
    let built = project.build(&[&PTX[..], &macros, &["library=a", "file=k.cu"]].concat());
    assert_eq!(built.parameters("k"), "x: f32");
    assert!(!built.text("k.sm_90.ptx").contains("__assertfail"));
}

#[test]
fn the_prepended_variable_comes_before_the_setters_and_the_appended_one_after() {
    let mut project = Project::new();
    project.write("k.cu", "__global__ void k(int* o) { *o = A + B; }");
    project
        .env("NVCC_PREPEND_FLAGS", "-DA=1 -Iabsent -ccbin= -DB=1")
        .env("NVCC_APPEND_FLAGS", "-DB=4");
    let built = project.build(&with(&PTX, &["define=A=1000", "define=B=2"]));
    assert_has(built.text("k.sm_90.ptx"), &["1004"]);
    let error = project.env("NVCC_APPEND_FLAGS", "-arch=sm_80").error(&PTX);
    assert_has(error, &["`-arch=sm_80` in NVCC_APPEND_FLAGS", "`archs`"]);
}

#[test]
fn a_bad_options_file_is_named() {
    let project = Project::simple();
    let error =
        |content: &[u8]| project.write("o.txt", content).error(&with(&PTX, &["flag=-optf=o.txt"]));
    assert_has(error(b"-o x"), &["`-o` in o.txt", "`out_dir`"]);
    assert_has(error(b"-I\"open"), &["o.txt: a quote is not closed"]);
    assert_has(error(b"-optf o.txt"), &["include each other"]);
    assert_has(error(b"\xff\xfe-\0D\0"), &["o.txt", "UTF-16"]);
    assert_has(project.error(&with(&PTX, &["flag=-optf=gone.txt"])), &["could not read gone.txt"]);
}

#[test]
fn every_spelling_of_relocatable_code_links_a_module() {
    let project = Project::new();
    project.write("k.cu", "__global__ void child() {}\n__global__ void k() { child<<<1, 1>>>(); }");
    let image = |more: &[&str]| {
        project.build(&with(&["archs=90", "module=m", "file=k.cu"], more)).image("m.fatbin")
    };
    let expected = image(&["relocatable"]);
    for flags in
        [&["flag=-dc"][..], &["flag=-rdc", "flag=true"], &["flag=--relocatable-device-code=true"]]
    {
        assert!(image(flags) == expected, "{flags:?}");
    }
    assert!(image(&["flag=-dlto"]) == image(&["relocatable", "lto"]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_library_takes_nvcc_s_flags_for_linking_threads_and_language() {
    let project = Project::new();
    project
        .write("f.cpp", "__device__ int f(int x) { return x + 1; }")
        .write("main.c", "void launch(int*); int main(int n) { if (n > 1) launch(0); }");
    project.write("a.cu", "__device__ int f(int);\n__global__ void k(int* x) { *x = f(1); }\nextern \"C\" void launch(int* x) { k<<<1, 1>>>(x); }");
    for link in [&["flag=-dc"][..], &["flag=-rdc", "flag=true"], &["flag=-dlto"]] {
        let flags = with(link, &["flag=--threads", "flag=4", "flag=-x", "flag=cu", "archs=90"]);
        let built = project.build(&with(&flags, &["library=a", "file=a.cu", "file=f.cpp"]));
        assert_eq!(built.warnings(), "");
        built.link_program(&project, "main.c");
    }
}

#[test]
fn what_a_flag_asks_the_tools_to_say_is_in_the_report() {
    let project = Project::simple();
    let build =
        ["file=k.cu", "archs=80;90", "flag=--verbose", "flag=--ptxas-options=-v", "flag=--keep"];
    // The second run finds it all in the cache.
    for _ in 0..2 {
        let built = project.build(&with(&build, &["library=a", "file=k.cu"]));
        assert_eq!(built.warnings(), "");
        let (module, library) = built.section("k").split_once("library liba").unwrap();
        for section in [module, library] {
            assert_eq!(section.matches("| #$ _HERE_=").count(), 1, "{section}");
            assert_has(section, &["cicc", "'k' for 'sm_80'", "'k' for 'sm_90'", " registers"]);
        }
        assert_has(built.intermediate("k.sm_90.ptx"), &[".entry k"]);
    }
    let mut left: Vec<_> =
        project.root.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["k.cu", "target"]);
    assert_has(
        project.write("k.cu", KERNEL).build(&with(&PTX[..2], &["flag=-res-usage"])).report,
        &[" registers"],
    );
}
