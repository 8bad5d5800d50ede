//! What a library of host code needs is linked with it, and each of its flags is honoured or refused.

use std::fs;
use std::path::Path;

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::Project;

const LIBRARY: [&str; 2] = ["archs=90", "library=ops"];

fn with<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    [&LIBRARY[..], settings].concat()
}

#[track_caller]
fn shell(project: &Project, script: &str) {
    let output = project.program("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A C program that prints what each of these functions returns.
fn printing(project: &Project, functions: &[&str]) {
    let calls =
        functions.iter().map(|name| format!("int {name}(void); printf(\"%d \", {name}());"));
    let main = format!("#include <stdio.h>\nint main() {{ {} }}", String::from_iter(calls));
    project.write("main.c", main);
}

#[test]
fn the_driver_openmp_and_the_user_s_own_libraries_are_linked() {
    let project = Project::with_cases(&["links.cu"]);
    project.write("own/moving.c", "int moving(void) { return 20; }");
    project.write("own/fixed.c", "int fixed(void) { return 3; }");
    project.write(
        "sum.c",
        "int moving(void), fixed(void); int sum(void) { return moving() + fixed(); }",
    );
    project.write("driver/driver.c", "int cuDriverGetVersion(int* v) { *v = 777; return 0; }");
    shell(
        &project,
        "cc -shared -fPIC driver/driver.c -o driver/libcuda.so.1
        cd own; cc -shared -fPIC moving.c -o libmoving.so; cc -c fixed.c; ar rc libfixed.a fixed.o",
    );
    let sources = ["file=links.cu", "file=sum.c"];
    let as_nvcc =
        ["flag=-lcuda", "flag=-Lown", "flag=-lmoving,fixed", "flag=-Xcompiler", "flag=-fopenmp"];
    let by_setter = [
        "link=cuda",
        "link=moving",
        "link=fixed",
        "flag=--library-path=own",
        "flag=-Xcompiler=-fopenmp",
    ];
    printing(&project, &["driver_version", "sum"]);
    for links in [as_nvcc, by_setter] {
        let built = project.build(&with(&[&sources[..], &links].concat()));
        assert_eq!(built.link_program(&project, "main.c"), "777 23 ");
        assert!(built.directives("rustc-link-lib").contains(&"gomp"));
        assert_has(built.directives("rerun-if-changed").join(" "), &["own"]);
    }
}

#[test]
fn cargo_runs_a_program_with_a_library_of_the_toolkit_and_openmp() {
    let build = r#"Build::new()
        .archs("90")
        .library("ops", |l| l.file("ops.cu").link("nvrtc").flag("-Xcompiler").flag("-fopenmp"))
        .compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    let source = "#include <nvrtc.h>
        extern \"C\" int major() { int a = 0, b; nvrtcVersion(&a, &b); return a; }
        extern \"C\" int threads() { int n = 0;
        #pragma omp parallel num_threads(3) reduction(+ : n)
        n += 1;
        return n; }";
    let main = r#"gpu_runtime::include_library!("ops");
        fn main() { unsafe { println!("release {} on {} threads", major(), threads()) } }"#;
    downstream.project.write("ops.cu", source).write("src/main.rs", main);
    let expected = format!("release {} on 3 threads", crate::project::real_release().0);
    assert_has(downstream.succeeds(&["run"]), &[&expected]);
}

#[test]
fn a_flag_that_cannot_reach_the_link_is_refused() {
    let project = Project::simple();
    let cases = [
        ("-Xcompiler=-flto", "leaves no machine code"),
        ("-Xlinker=--no-undefined", "cargo:rustc-link-arg"),
        ("-Xcompiler=-Wl,-z,now", "cargo:rustc-link-arg"),
        ("-Xcompiler=-fuse-ld=gold", "cargo:rustc-link-arg"),
        ("-Xarchive=-s", "ARFLAGS"),
        ("-shared", "cdylib"),
        ("--cudart=hybrid", "`none`, `shared` or `static`"),
        ("-l../escape", "give a name such as `cublas`"),
    ];
    for (flag, cure) in cases {
        assert_has(project.error(&with(&["file=k.cu", &format!("flag={flag}")])), &[cure]);
    }
    let shared = project.build(&with(&["file=k.cu", "flag=-lcudart"]));
    let libraries = shared.directives("rustc-link-lib").join(" ");
    assert!(
        libraries.contains("libcudart.so") && !libraries.contains("cudart_static"),
        "{libraries}"
    );
}

/// As under conda, the compiler has a newer C++ runtime than the system, in a folder of its own.
#[test]
fn the_cpp_runtime_is_that_of_the_compiler_which_built_the_objects() {
    let mut project = Project::with_cases(&["thrust.cu"]);
    project.write("newer/added.c", "int only_in_newer(void) { return 15; }");
    project.write(
        "calls.cu",
        "extern \"C\" int only_in_newer(); extern \"C\" int entry(int);\n\
        extern \"C\" int both() { return entry(only_in_newer()); }",
    );
    shell(
        &project,
        "cd newer; cc -c -fPIC added.c; cc -shared added.o -o libstdc++.so
        cp $(g++ -print-file-name=libstdc++.a) .; ar r libstdc++.a added.o",
    );
    let compiler = project.script("newer/g++", "exec g++ -L\"$(dirname \"$0\")\" \"$@\"");
    let built =
        project.env("NVCC_CCBIN", compiler).build(&with(&["file=thrust.cu", "file=calls.cu"]));
    printing(&project, &["both"]);
    assert_eq!(built.link_program(&project, "main.c"), "16 ");
}

#[test]
fn one_file_has_its_own_options() {
    let project = Project::new();
    for name in ["plain", "special"] {
        let source = format!(
            "#ifndef FAST\n#define FAST 0\n#endif\n__global__ void {name}_kernel() {{}}\n\
             extern \"C\" int {name}() {{ int list[] = {{__CUDA_ARCH_LIST__}}; return list[0] + FAST; }}"
        );
        project.write(format!("cuda/{name}.cu"), source);
    }
    let own = ["dir=cuda", "define_in=special.cu=FAST", "archs_in=cuda/spe*.cu=80"];
    printing(&project, &["plain", "special"]);
    assert_eq!(project.build(&with(&own)).link_program(&project, "main.c"), "900 801 ");
    assert_has(
        project.build(&with(&["dir=cuda", "define_in=other.cu=FAST"])).warnings(),
        &["other.cu"],
    );
    assert_has(project.error(&with(&[&own[..], &["relocatable"]].concat())), &["relocatable"]);
}

#[test]
fn a_c_function_that_is_defined_with_other_parameters_gets_a_warning() {
    let project = Project::new();
    project.write("api.h", "extern \"C\" {\nvoid scale(float* x, int n);\nvoid right(int n);\n}");
    let source = "#include \"api.h\"\nvoid scale(float* x, unsigned n) {}\nvoid right(int) {}\nvoid right(float) {}";
    for name in ["ops.cu", "ops.cpp"] {
        let settings = format!("file={name}");
        project.write(name, source);
        // The second build is served by the cache.
        for _ in 0..2 {
            let warnings = project.build(&with(&[&settings])).warnings();
            assert_has(&warnings, &["api.h:2: `scale`", "scale(float*, unsigned int)"]);
            assert!(!warnings.contains("right"), "{warnings}");
        }
    }
}

#[test]
fn a_bundle_links_what_its_library_needs() {
    let mut project = Project::new();
    let source = "#include <omp.h>\n#include <math.h>\n\
        extern \"C\" int two() { volatile double x = 8; return cbrt(x) + 0.5 + omp_in_parallel(); }";
    let settings = [
        "prebuilt=.",
        "archs=90",
        "library=ops",
        "file=two.cpp",
        "link=m",
        "flag=-Xcompiler=-fopenmp",
    ];
    printing(project.write("two.cpp", source), &["two"]);
    project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    fs::remove_dir_all(project.out_dir()).unwrap();
    let built = project.unset("GPU_BUILD_EXPORT").without_toolkit().build(&settings);
    assert_eq!(built.link_program(&project, "main.c"), "2 ");
}

#[test]
fn the_manual_s_links_crate_hands_its_headers_on() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/libraries.md");
    let page = fs::read_to_string(page).unwrap();
    let (_, section) = page.split_once("## Headers for other crates").unwrap();
    let downstream = Crate::new("2024", "gpu-runtime", "");
    let project = &downstream.project;
    downstream.write_snippets(section.split("\n## ").next().unwrap());
    let manifest = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let of_dependency = manifest.replace("'downstream'", "'field-sys'\nlinks = 'field'");
    project
        .write("field-sys/Cargo.toml", of_dependency.replace("[workspace]", ""))
        .write(
            "Cargo.toml",
            manifest.replace("[dependencies]", "[dependencies]\nfield-sys.path = 'field-sys'"),
        )
        .write("field-sys/src/lib.rs", "")
        .write("field-sys/include/field.h", "extern \"C\" int field_square(int);")
        .write(
            "field-sys/cuda/field.cu",
            "#include <field.h>\nint field_square(int x) { return x * x; }",
        )
        .write(
            "cuda/prover.cu",
            "#include <field.h>\nextern \"C\" int prove() { return field_square(7); }",
        )
        .write(
            "src/main.rs",
            r#"use field_sys as _; gpu_runtime::include_library!("prover");
            fn main() { println!("proved {}", unsafe { prove() }) }"#,
        );
    let output = downstream.command(&["run"]).env("GPU_BUILD_ARCHS", "90").output().unwrap();
    assert_eq!(output.stdout, b"proved 49\n", "{}", String::from_utf8_lossy(&output.stderr));
}
