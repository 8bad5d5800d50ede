//! Exactly the affected modules rebuild, and Cargo is told what to watch.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const NOTHING: [&str; 0] = [];

fn uses(header: &str) -> String {
    format!("#include \"{header}\"\nextern \"C\" __global__ void k(int* x) {{ *x = VALUE; }}\n")
}

#[test]
fn edits_rebuild_exactly_the_affected_modules() {
    let mut project = Project::new();
    project.write("kernels/a.cu", uses("outer.h")).write("kernels/b.cu", KERNEL);
    project
        .write("include/outer.h", "#include \"deep/inner.h\"")
        .write("include/deep/inner.h", "#define VALUE 1001");
    let base = ["dir=kernels", "include=include", "archs=90", "formats=ptx"];
    let built = project.build(&base);
    assert_eq!(built.rebuilt(), ["a", "b"]);
    for path in ["kernels", "include", "kernels/a.cu", "include/deep/inner.h"] {
        assert!(built.directives("rerun-if-changed").contains(&path), "{path}");
    }
    for name in ["GPU_BUILD_ARCHS", "CUDA_PATH", "NVCC_APPEND_FLAGS", "CPATH"] {
        assert!(built.directives("rerun-if-env-changed").contains(&name), "{name}");
    }
    assert_eq!(project.build(&base).rebuilt(), NOTHING);

    let built = project.write("include/deep/inner.h", "#define VALUE 1002").build(&base);
    assert_eq!(built.rebuilt(), ["a"]);
    assert_has(built.text("a.sm_90.ptx"), &["1002"]);

    assert_eq!(project.write("kernels/sub/c.cu", KERNEL).build(&base).rebuilt(), ["sub::c"]);
    fs::remove_file(project.root.join("kernels/b.cu")).unwrap();
    let built = project.build(&base);
    assert_eq!(built.modules(), ["a", "sub::c"]);
    assert_eq!(built.rebuilt(), NOTHING);
    assert!(!project.out_dir().join("gpu-build/kernels/b.sm_90.ptx").exists());

    let build_with = |more: &[&str]| project.build(&[&base[..], more].concat());
    let built = build_with(&["module=a", "file=kernels/a.cu", "define=OTHER=1"]);
    assert_eq!(built.rebuilt(), ["a"]);
    assert_eq!(build_with(&["archs=80"]).rebuilt(), ["a", "sub::c"]);
    assert_eq!(project.env("NVCC_APPEND_FLAGS", "-DMORE").build(&base).rebuilt(), ["a", "sub::c"]);
}

#[test]
fn a_new_header_that_would_now_be_read_rebuilds() {
    let project = Project::new();
    project
        .write("kernels/a.cu", uses("sub/value.h"))
        .write("first/.keep", "")
        .write("second/sub/value.h", "#define VALUE 1001");
    let value_is = |value| {
        let built = project.build(&[
            "dir=kernels",
            "include=first",
            "include=second",
            "archs=90",
            "formats=ptx",
        ]);
        assert_has(built.text("a.sm_90.ptx"), &[value]);
        built
    };
    value_is("1001");
    project.write("first/unrelated.h", "");
    assert_eq!(value_is("1001").rebuilt(), NOTHING);
    project.write("first/sub/value.h", "#define VALUE 1002");
    value_is("1002");
    project.write(
        "kernels/sub/value.h",
        "#if __has_include(<extra.h>)\n#define VALUE 1004\n#else\n#define VALUE 1003\n#endif",
    );
    value_is("1003");
    project.write("second/extra.h", "");
    value_is("1004");
}

#[test]
fn what_the_script_writes_is_not_watched() {
    let project = Project::simple();
    project.write("src/lib.rs", "").write("more/deep/j.cu", KERNEL);
    let built = project.build(&["dir=.", &format!("source=made.cu={KERNEL}"), "archs=90"]);
    assert_eq!(built.modules(), ["k", "made", "more::deep::j"]);
    let own: Vec<_> = built
        .directives("rerun-if-changed")
        .into_iter()
        .filter(|path| !path.starts_with('/'))
        .collect();
    assert_eq!(own, ["more", "src", "k.cu", "more/deep/j.cu"]);
}

#[test]
fn checkouts_in_different_folders_give_the_same_bytes() {
    let source = "#include <assert.h>\n\
        namespace { struct P { int a; }; __device__ int g; \
        __global__ void k(P p) { assert(p.a); g++; } }";
    let outputs = ["one", "the other"].map(|name| {
        let mut project = Project::named(name);
        // Cargo's output folders have a hash of the checkout's path in their names.
        let out_dir = format!("target/debug/build/crate-{}/out", name.len());
        project.write("kernels/k.cu", source).write(format!("{out_dir}/own.cu"), source);
        let out_dir = project.root.join(out_dir);
        let made = format!("source=made.cu={source}");
        let own = format!("file={}/own.cu", out_dir.display());
        project.env("OUT_DIR", &out_dir);
        ["compiler=nvcc", "compiler=nvrtc", "split"].map(|how| {
            project.build(&["dir=kernels", "archs=90", &made, &own, how]);
            ["kernels.rs", "kernels/k.fatbin", "kernels/made.fatbin", "kernels/own.fatbin"]
                .map(|file| fs::read(out_dir.join("gpu-build").join(file)).unwrap())
        })
    });
    assert!(outputs[0] == outputs[1]);
}

#[test]
fn what_another_checkout_cached_keeps_its_documentation() {
    let first = Project::simple();
    let mut second = Project::named("second");
    let settings = ["file=k.cu", "archs=90", "split"];
    first.build(&settings);
    second
        .env("GPU_BUILD_CACHE_DIR", first.cache())
        .write("k.cu", format!("\n// Stores one.\n{KERNEL}"));
    assert_has(second.build(&settings).rust(), &["/// Stores one.", "`k.cu:3`"]);
}
