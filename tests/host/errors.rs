//! Bad input gets one message with its place and its cure.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

#[test]
fn a_syntax_error_shows_once_with_the_user_s_file_and_line() {
    let project = Project::new();
    project
        .write("kernels/bad.cu", "#include \"bad.h\"\n")
        .write("kernels/bad.h", "\n\n__global__ void k() { missing(); }\n");
    project.write("kernels/other.cu", "#include <nowhere.h>\n");
    let error = project.error(&["dir=kernels", "archs=80;90"]);
    assert_has(
        &error,
        &[
            "2 problems",
            "could not compile kernels/bad.cu for sm_80, sm_90:\n",
            "/kernels/bad.h:3: ",
            "nowhere.h",
        ],
    );
    assert_eq!(error.matches("identifier \"missing\"").count(), 1, "{error}");
    assert!(!error.contains("unit.cu") && !error.contains("NVCC_CCBIN"), "{error}");
}

#[test]
fn a_warning_shows_once_and_again_when_nothing_is_recompiled() {
    let project = Project::new();
    project.write("k.cu", "static __global__ void k() {\n  int unused;\n}\n");
    for _ in 0..2 {
        let warnings = project.build(&["file=k.cu", "archs=80;90"]).warnings();
        assert!(warnings.contains("/k.cu:2: warning"), "{warnings}");
        assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");
    }
}

#[test]
fn a_file_for_newer_gpus_names_the_targets_and_the_setting() {
    let project = Project::new();
    project
        .write("cluster.cu", "__global__ void k() { asm volatile(\"barrier.cluster.arrive;\"); }");
    project
        .write("wgmma.cu", "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }");
    let error = project.error(&["file=cluster.cu", "archs=80-virtual;86;90"]);
    assert_has(
        error,
        &[
            "cluster.cu for sm_80, sm_86:",
            "compiles for sm_90",
            r#".module("cluster", |m| m.file("cluster.cu").min_arch("90"))"#,
        ],
    );
    assert_has(
        project.error(&["file=wgmma.cu", "archs=80;90"]),
        &["wgmma.cu for sm_80, sm_90:", r#"archs("90a")"#],
    );
}

#[test]
fn bad_settings_are_named() {
    let project = Project::simple();
    project.write("empty/readme.txt", "").write("k.txt", "");
    let cases: &[(&[&str], &str)] = &[
        (&[], "no kernel sources: call `dir`"),
        (&["dir=empty"], "no kernel sources in `empty`"),
        (&["dir=.", "exclude=*.cu"], "`exclude` matches them all"),
        (&["dir=nowhere"], "dir(\"nowhere\"): there is no such folder"),
        (&["file=nowhere.cu"], "could not read nowhere.cu"),
        (&["file=k.txt"], "must end in .cu"),
        (&["file=k.cu", "name=../up"], "name(\"../up\")"),
        (&["dir=.", "exclude=[a"], "exclude(\"[a\")"),
        (&["file=k.cu", "include=nowhere"], "include(\"nowhere\")"),
        (&["file=k.cu", "define=A B=1"], "must be an identifier"),
        (&["file=k.cu", "define=A=1\n#error"], "one line"),
        (&["file=k.cu", "opt_level=4"], "0 to 3"),
        (&["file=k.cu", "std=gnu"], "`c++17`"),
        (&["file=k.cu", "flag=-arch=sm_80"], "`archs`"),
        (&["file=k.cu", "flag=-Xptxas"], "needs a value"),
        (&["file=k.cu", "flag=-Xcompiler=$(touch ran)"], "to a shell"),
        (&["file=k.cu", "ptxas='-O2"], "a quote is not closed"),
        (&["file=k.cu", "archs=90", "ptxas=--no-such-option"], "no-such-option"),
        (&["file=k.cu", "archs=90", "fatbinary=--no-such-option"], "no-such-option"),
        (&["file=k.cu", "archs=90", "map_type=A=not a type"], "not a Rust type"),
        (&["embed=a b=k.txt"], "must be a Rust identifier"),
        (&["embed=a=k.txt", "embed=a=k.cu"], "k.txt and k.cu would both be `a`"),
        (&["source=../k.cu=x"], "no folder"),
        (&["module=m"], "it has no source"),
        (&["module=m", "file=k.cu", "instantiate=a b=k"], "must be an identifier"),
        (
            &["archs=90", "module=m", "file=k.cu", "instantiate=seven=missing<7>"],
            "instantiate(seven)(1): error",
        ),
    ];
    for (settings, expected) in cases {
        assert_has(project.error(settings), &[expected]);
    }
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_template_without_an_instance_is_named() {
    let project = Project::new();
    project.write("h.cuh", "template <class T> __global__ void from_header(T) {}").write(
        "k.cu",
        "#include \"h.cuh\"\ntemplate <class T> __global__ void __launch_bounds__(32) shift(T* x, T a) { *x += a; }\n\
         template <int N> __global__ void used() {}\nvoid launch() { used<1><<<1, 1>>>(); }",
    );
    for _ in 0..2 {
        assert_has(
            project.build(&["file=k.cu", "archs=90"]).warnings(),
            &[
                "k.cu: no instance is built of the kernel template `shift`. ",
                ".instances(\"shift<…>\")",
            ],
        );
    }
}

#[test]
fn a_missing_part_of_the_toolkit_names_the_component() {
    let project = Project::new();
    // No toolkit has these, so the test does not depend on which components are installed.
    for (header, component) in [("curand_absent.h", "curand"), ("nvtx3/absent.h", "nvtx")] {
        project.write("k.cu", format!("#include <{header}>"));
        for more in
            [&["file=k.cu"][..], &["file=k.cu", "compiler=nvrtc"], &["library=a", "file=k.cu"]]
        {
            let error = project.error(&[&["archs=90"], more].concat());
            assert_has(error, &[&format!("`gpu-build toolkit install --with {component}`")]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_missing_temporary_folder_and_docs_rs_get_their_own_cures() {
    let mut project = Project::simple();
    let error = project.env("TMPDIR", "/no/such/folder").error(&["file=k.cu", "archs=90"]);
    assert!(
        error.contains("TMPDIR=/no/such/folder: there is no such folder")
            && !error.contains("toolkit"),
        "{error}"
    );
    let error = project.unset("TMPDIR").without_toolkit().env("DOCS_RS", "1").error(&["file=k.cu"]);
    assert_has(error, &["DOCS_RS", "`prebuilt("]);
}

#[test]
fn a_clash_names_both_sources() {
    let project = Project::new();
    project.write("a/my-op.cu", "not compiled").write("a/my_op.cu", "not compiled");
    assert_has(project.error(&["dir=a"]), &["a/my-op.cu and a/my_op.cu would both be `my_op`"]);
    project.write("b/op.cu", KERNEL).write("b/op/k.cu", KERNEL);
    assert_has(
        project.error(&["dir=b", "archs=90"]),
        &["b/op/k.cu and `k` (b/op.cu:1) would both be `op::k`"],
    );
}

#[test]
fn a_layout_that_differs_between_targets_names_the_type_and_the_targets() {
    let project = Project::new();
    let varying = "struct Inner { int a;\n#if __CUDA_ARCH__ >= 900\nint b;\n#endif\n};\nstruct Outer { Inner* inner; };\n";
    for user in
        ["__global__ void k(Inner) {}", "__global__ void k(const Outer*) {}", "__device__ Outer g;"]
    {
        let error =
            project.write("k.cu", format!("{varying}{user}")).error(&["file=k.cu", "archs=80;90"]);
        assert_has(
            error,
            &[
                "k.cu: the type `Inner`",
                "size 4 and alignment 4 (a at byte 0) on sm_80",
                "b at byte 4) on sm_90",
            ],
        );
    }
    project.write("k.cu", "#if __CUDA_ARCH__ >= 900\ntypedef double T;\n#else\ntypedef float T;\n#endif\n__global__ void k(T x) {}");
    assert_has(
        project.error(&["file=k.cu", "archs=80;90"]),
        &["parameter `x` of `k`", "sm_80", "sm_90"],
    );
}

#[test]
fn spills_warn_or_fail() {
    let project = Project::new();
    let source = "__global__ void k(volatile float* x) { float v[60];\n\
        _Pragma(\"unroll\") for (int i = 0; i < 60; ++i) v[i] = x[i];\n\
        _Pragma(\"unroll\") for (int i = 0; i < 60; ++i) x[i] = v[59 - i]; }";
    let base = ["file=k.cu", "archs=90"];
    assert_eq!(
        project.write("k.cu", source).build(&[&base[..], &["spills=deny"]].concat()).warnings(),
        ""
    );
    let capped = project.build(&[&base[..], &["max_registers=32", "spills=warn"]].concat());
    assert_has(capped.warnings(), &["k.cu:1: `k` spills registers on sm_90"]);
    assert_has(capped.rust(), &[".uses(32, 0, "]);
    assert_has(
        project.error(
            &[&base[..], &["flag=-Xptxas", "flag=-maxrregcount=32", "spills=deny"]].concat(),
        ),
        &["spills registers"],
    );
}
