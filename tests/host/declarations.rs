//! What `include_library!` declares, and libraries in bundles.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::{Project, fixture};

const BUNDLE: &str = "prebuilt/kernels.gpubundle";
const BUILD: [&str; 5] =
    ["archs=80;90", "prebuilt=prebuilt", "library=ops", "file=ops.cu", "file=c.c"];

fn with_sources(project: &Project) -> &Project {
    project.copy("library", &["ops.cu", "c.c"])
}

fn declared(project: &Project) -> String {
    fs::read_to_string(project.out_dir().join("gpu-build/ops.library.rs")).unwrap()
}

#[test]
fn rust_calls_each_kind_of_function_and_breaks_when_one_changes() {
    let downstream = Crate::new("2021", "gpu-runtime", "");
    let project = &downstream.project;
    project.copy("library", &["build.rs", "ops.cu", "c.c", "more.cpp", "letters.cu"]);
    project.write("src/main.rs", fixture("library/main.rs"));
    let output = downstream.succeeds(&["run"]);
    assert_has(&output, &["every call gave its result"]);
    assert!(!output.contains("warning"), "{output}");
    downstream.succeeds(&["clippy"]);

    let more = String::from_utf8(fixture("library/more.cpp")).unwrap();
    project.write("more.cpp", more.replace("more(int x)", "more(int x, float)"));
    let (succeeded, output) = downstream.cargo(&["build"]);
    assert!(!succeeded);
    assert_has(output, &["this function takes 2 arguments but 1 argument was supplied"]);
}

#[test]
fn only_what_rust_can_call_is_declared_and_the_rest_has_its_reason() {
    let project = Project::new();
    let built = with_sources(&project).build(&[&BUILD[..1], &BUILD[2..]].concat());
    let rust = declared(&project);
    for name in ["a_kernel", "on_the_device", "mangled", "is_inline", "only_declared", "is_static"]
    {
        assert!(!rust.contains(name) && !built.report.contains(name), "{name}");
    }
    assert_has(rust, &["/// Sums up a shape.", "pub fn describe(\n", "shape: geometry_Shape,"]);
    let reasons = [
        "`by_copy`: it passes `Counted` by value, which has its own way to be copied",
        "`by_padding`: it passes `Gapped` by value, whose layout Rust would put in other registers",
        "`extended`: it passes `long double` by value, and Rust has no such type",
    ];
    assert_has(&built.report, &reasons);
    let warm = project.build(&[&BUILD[..1], &BUILD[2..]].concat());
    assert_has(warm.report, &["up to date", reasons[0]]);
}

#[test]
fn documentation_has_the_declarations_without_compiling_device_code() {
    let mut project = Project::new();
    let settings = [&BUILD[..1], &BUILD[2..]].concat();
    let built = with_sources(project.env("DOCS_RS", "1")).build(&settings);
    assert!(!built.report.contains(" compile ") && built.directives("rustc-link-lib").is_empty());
    let for_docs = declared(&project);
    project.unset("DOCS_RS").build(&settings);
    assert_eq!(for_docs, declared(&project));

    project.env("DOCS_RS", "1").without_toolkit().build(&settings);
    assert!(!declared(&project).contains("describe"));
}

#[test]
fn a_bundle_links_its_library_for_a_user_without_a_toolkit() {
    let mut author = Project::named("author");
    let exported = with_sources(author.env("GPU_BUILD_EXPORT", "a-crate")).build(&BUILD);
    let user = || {
        let mut project = Project::named("user");
        with_sources(project.without_toolkit());
        project.write(BUNDLE, fs::read(author.root.join(BUNDLE)).unwrap());
        project
    };

    let project = user();
    let built = project.build(&BUILD);
    assert_has(&built.report, &["by the bundle"]);
    assert_eq!(declared(&project), declared(&author));
    for kind in ["rustc-cfg", "rustc-link-lib"] {
        assert_eq!(built.directives(kind), exported.directives(kind));
    }
    let main =
        "#include <stdio.h>\nfloat on_both(float); int main() { printf(\"%g\", on_both(4)); }";
    assert_eq!(built.link_program(project.write("main.c", main), "main.c"), "8");

    assert_has(user().write("c.c", "").error(&BUILD), &["c.c has changed", "CUDA_PATH"]);
    let shared = [&BUILD[..], &["runtime=shared"]].concat();
    assert_has(user().error(&shared), &["`cuda_runtime` of the library `libops`"]);
    let mut elsewhere = user();
    elsewhere.env("TARGET", "aarch64-unknown-linux-gnu");
    let lack = "not exported for aarch64-unknown-linux-gnu, but only for x86_64-unknown-linux-gnu";
    assert_has(elsewhere.error(&BUILD), &[lack]);
    elsewhere.env("DOCS_RS", "1").build(&BUILD);
    assert_eq!(declared(&elsewhere), declared(&author));
}

#[test]
fn an_export_keeps_the_libraries_of_other_hosts_while_they_are_current() {
    // This is another name for the same machine, so its compiler is at hand.
    const OTHER: &str = "x86_64-other-linux-gnu";
    let settings = ["archs=90", "prebuilt=prebuilt", "library=ops", "file=c.c"];
    let mut author = Project::new();
    with_sources(author.env("GPU_BUILD_EXPORT", "a-crate"));
    let mut export_for = |host: &str, source: &str| {
        author.env("HOST", host).env("TARGET", host).write("c.c", source);
        let warnings = author.build(&settings).warnings();
        let bundle = fs::read(author.root.join(BUNDLE)).unwrap();
        (warnings, String::from_utf8_lossy(&bundle).contains(OTHER))
    };
    export_for(OTHER, "int one(void) { return 1; }");
    let (warnings, has_other) =
        export_for("x86_64-unknown-linux-gnu", "int one(void) { return 1; }");
    assert!(has_other, "{warnings}");
    let (warnings, has_other) =
        export_for("x86_64-unknown-linux-gnu", "int two(void) { return 2; }");
    assert!(!has_other);
    assert_has(warnings, &["was out of date", &format!("--target {OTHER}")]);
}

#[test]
fn a_bundled_library_can_include_the_header_of_the_images() {
    let settings =
        ["archs=90", "prebuilt=.", "c_symbols=img", "file=k.cu", "library=ops", "file=f.c"];
    let mut project = Project::simple();
    project.write("f.c", "#include <img.h>\nsize_t f(void) { return img_k_fatbin_size; }");
    project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    fs::remove_dir_all(project.out_dir()).unwrap();
    project.unset("GPU_BUILD_EXPORT").without_toolkit().build(&settings);
    assert_has(declared(&project), &["pub fn f() -> usize"]);
}

#[test]
fn version_2_opens_whole() {
    let mut project = Project::new();
    project.copy("bundle-v2", &["v2.gpubundle", "generic.cu", "host.cpp"]);
    let built = project.without_toolkit().build(&[
        "name=v2",
        "prebuilt=.",
        "archs=90",
        "module=generic",
        "file=generic.cu",
        "instances=store<{int,float},Mode::{Once,Twice}>",
        "family=clear_{}",
        "library=ops",
        "file=host.cpp",
        "runtime=none",
        "library=later",
        "file=host.cpp",
        "min_arch=100",
        "optional",
    ]);
    let rust = fs::read_to_string(project.out_dir().join("gpu-build/v2.rs")).unwrap();
    assert_has(rust, &["fn store<Value>(", "values: super::types::Mode", "fn clear<T>("]);
    let parts = [
        "/// Calls back.",
        "sys::CUstream",
        "sys::CUevent",
        "*mut Handle",
        "extern \"C\" fn(",
        "...",
    ];
    assert_has(declared(&project), &parts);
    assert_has(&built.report, &["no declaration for `extended`"]);
    let libraries = built.directives("rustc-cfg").into_iter().filter(|cfg| cfg.contains("library"));
    assert_eq!(Vec::from_iter(libraries), ["gpu_library=\"ops\""]);
    let main = "#include <stdio.h>\nint seven(void); int main() { printf(\"%d\", seven()); }";
    assert_eq!(built.link_program(project.write("main.c", main), "main.c"), "7");
}
