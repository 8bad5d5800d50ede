//! Modules of several files, and libraries of host code.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

const CALLER: &str = "__device__ int f(int);\nstatic __device__ int own;\nstatic __global__ void first(int* x) { *x = f(own++); }\n\
    template <int N> __global__ void t(int* x) { *x = f(N); }";
const CALLEE: &str = "#include \"h.h\"\nstatic __device__ int own; __device__ int shared;\n__device__ int f(int x) { return x * FACTOR + own++ + shared; }\n\
    struct P { int a; }; __global__ void second(P p) {}";
const MODULE: [&str; 5] =
    ["archs=80;90", "module=m", "file=a.cu", "file=sub/a.cu", "instantiate=t3=t<3>"];

fn two_files(name: &str) -> Project {
    let project = Project::named(name);
    project.write("a.cu", CALLER).write("sub/a.cu", CALLEE).write("sub/h.h", "#define FACTOR 1001");
    project
}

#[test]
fn the_files_of_a_module_are_linked_and_all_have_launchers() {
    let project = two_files("one");
    let built = project.build(&MODULE);
    assert_eq!(
        (built.launchers(), built.objects("m")),
        (["first", "second", "t3", "t"].map(String::from).to_vec(), "sm_80, sm_90")
    );
    // Both files have an `own`, so the name could mean either.
    assert!(
        built.rust().contains("pub static shared:") && !built.rust().contains("pub static own:")
    );
    assert!(two_files("another").build(&MODULE).image("m.fatbin") == built.image("m.fatbin"));

    let optimised = [&MODULE[..], &["lto", "formats=ptx,fatbin"]].concat();
    let built = project.build(&optimised);
    assert_eq!(built.objects("m"), "sm_80, compute_80, sm_90, compute_90");
    let ptx = built.text("m.sm_90.ptx");
    assert!(ptx.contains("1001") && !ptx.contains("call"), "{ptx}");
    assert_has(
        project.write("sub/h.h", "#define FACTOR 1002").build(&optimised).text("m.sm_90.ptx"),
        &["1002"],
    );
}

#[test]
fn what_cannot_be_linked_is_explained() {
    let project = two_files("crate");
    assert_has(
        project.error(&["archs=90", "module=m", "file=a.cu", "relocatable"]),
        &["Undefined reference to 'f(int)' in 'a.cu'", "add the file that defines it"],
    );
    assert_has(
        project.error(&[&MODULE[..], &["formats=ptx"]].concat()),
        &["only with `lto(true)`"],
    );
    assert_has(project.error(&[&MODULE[..], &["compiler=nvrtc"]].concat()), &["needs nvcc"]);
    project
        .write("b.ptx", ".version 7.0\n.target sm_75")
        .write("twice.cu", "__device__ int f(int) { return 0; }");
    assert_has(project.error(&[&MODULE[..], &["file=b.ptx"]].concat()), &["b.ptx is not one"]);
    assert_has(
        project.error(&[&MODULE[..], &["file=twice.cu"]].concat()),
        &["Multiple definition of 'f(int)'", "twice.cu"],
    );
}

#[cfg(target_os = "linux")]
const LAUNCH: &str = "#if __CUDA_ARCH__ == 800\n#include \"ampere.h\"\n#endif\n#ifndef __CUDA_ARCH__\n#include \"host.h\"\n#endif\n\
    __device__ int f(int);\n__global__ void k(int* x) { *x = f(1); }\nextern \"C\" void launch(int* x) { k<<<1, 1>>>(x); }";

#[cfg(target_os = "linux")]
#[test]
fn a_library_links_into_a_program_and_follows_every_pass_s_headers() {
    let settings = [
        "dir=.",
        "archs=80;90",
        "std=c++17",
        "opt_level=2",
        "define=TEXT=\"a$b, c\"",
        "c_symbols=img",
        "library=host",
        "dir=host",
        "relocatable",
    ];
    let [project, other] = ["one", "the other"].map(|name| {
        let project = Project::named(name);
        project.write("k.cu", crate::project::KERNEL).write("host/launch.cu", LAUNCH).write("host/ampere.h", "").write("host/host.h", "");
        project.write("host/f.cu", "__device__ int f(int x) { return x; }");
        project.write("host/text.c", "#include <img.h>\n#include <cuda_runtime_api.h>\nconst char* text(void) { int new = 0; return TEXT + new; }");
        project
    });
    let built = project.build(&settings);
    assert_eq!((built.modules(), built.warnings()), (vec!["k"], String::new()));
    let libraries = built.directives("rustc-link-lib");
    assert_eq!(
        libraries,
        [
            "static:+whole-archive=host",
            "static=cudadevrt",
            "static=cudart_static",
            "dl",
            "rt",
            "pthread",
            "stdc++"
        ]
    );
    project.write("main.c", "#include <stdio.h>\nvoid launch(int*); const char* text(void); int main(int n) { if (n > 1) launch(0); puts(text()); }");
    assert_eq!(built.link_program(&project, "main.c"), "a$b, c\n");

    let archive = |project: &Project| {
        fs::read(project.out_dir().join("gpu-build/kernels.libraries/libhost.a")).unwrap()
    };
    other.build(&settings);
    assert!(archive(&project) == archive(&other));
    let compiles = || {
        project
            .build(&settings)
            .report
            .split_once("library libhost")
            .unwrap()
            .1
            .contains(" compile ")
    };
    assert!(!compiles());
    for header in ["host/ampere.h", "host/host.h"] {
        assert!(built.directives("rerun-if-changed").contains(&header));
        project.write(header, "// An edit.");
        assert!(compiles(), "{header}");
    }
}

#[test]
fn a_library_s_runtime_targets_and_faults() {
    let mut project = Project::new();
    project
        .write("a.cu", "__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }")
        .write("bad.cu", "\nvoid f() { nonsense; }");
    let base = ["archs=80;90", "library=a", "file=a.cu"];
    let linked =
        |more| project.build(&[&base[..], &[more]].concat()).directives("rustc-link-lib").join(" ");
    assert_has(linked("runtime=shared"), &["dylib:+verbatim=libcudart.so.1"]);
    assert!(!linked("runtime=none").contains("cudart"));
    assert_has(project.error(&[&base[..], &["file=bad.cu"]].concat()), &["bad.cu:2: error"]);
    assert_has(project.error(&["library=a"]), &["library(\"a\")", "no source"]);
    assert_has(project.error(&["library=a b", "file=a.cu"]), &["only letters"]);
    // Its functions are needed whatever the list is.
    let built = project.env("GPU_BUILD_ARCHS", "75").build(&[&base[..], &["min_arch=90"]].concat());
    assert_has(built.report, &["library liba: 1 files", "[sm_90]"]);
}

#[test]
fn a_library_that_fails_for_some_targets_names_them_and_the_setting() {
    let project = Project::new();
    project.write("a.cu", "__global__ void k() { asm volatile(\"barrier.cluster.arrive;\"); }");
    assert_has(
        project.error(&["archs=80;90", "library=a", "file=a.cu"]),
        &["a.cu for sm_80:", r#".library("a", |l| l.file("a.cu").min_arch("90"))"#],
    );
}

#[test]
fn the_crate_is_told_the_toolkit_and_the_targets() {
    let built = Project::simple().build(&["file=k.cu", "archs=80;90a"]);
    let cfgs = built.directives("rustc-cfg").join(" ");
    let (major, minor) = crate::project::real_release();
    assert_has(
        &cfgs,
        &[
            r#"gpu_target="sm_80" gpu_target="sm_90a" "#,
            &format!("gpu_cuda=\"{major}.{minor}\""),
            r#"gpu_cuda_at_least="12.4""#,
        ],
    );
    assert!(cfgs.ends_with(&format!("gpu_cuda_at_least=\"{major}.{minor}\"")));
    assert_eq!(
        built.directives("rustc-env")[1..],
        [format!("GPU_BUILD_CUDA_ROOT={}", built.toolkit().display())]
    );

    let out_dir = tempfile::tempdir().unwrap();
    let report = gpu_build::Build::new()
        .out_dir(&out_dir)
        .embed_libdevice(true)
        .c_symbols("mine")
        .compile()
        .unwrap();
    assert!(
        report.cuda_root().unwrap().join("bin").is_dir() && report.cuda_version() >= Some((12, 4))
    );
    assert!(
        report.cuda_include_dirs()[0].join("cuda_runtime.h").is_file()
            && report.cuda_lib_dir().unwrap().is_dir()
    );
    let header = fs::read_to_string(report.c_header().unwrap()).unwrap();
    assert_has(
        header,
        &[
            "extern const unsigned char mine_libdevice[];",
            "extern const size_t mine_libdevice_size;",
        ],
    );
}
