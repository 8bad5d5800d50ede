//! The plain route: when it is taken, and that it builds and caches all that the other does.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpu_build_tests::harness::assert_has;

use crate::machine_code::by_symbol;
use crate::project::{Built, Project, real_toolkit};
use crate::shortcuts::api;
use crate::toolkits::{reporting, wrapped};

const SOURCE: &str = "#include \"factor.h\"\nstruct Pair { int a; float* b; };\n__device__ int count;\n\
    template <class T> __global__ void scale(T* x, Pair p) { *x *= FACTOR + p.a + count; }\n\
    namespace { __global__ void hidden(Pair p) { *p.b = __INCLUDE_LEVEL__; } }\n\
    template __global__ void scale<float>(float*, Pair);\n\
    extern \"C\" int run(float* x) { scale<<<1, 1>>>(x, Pair{}); return FACTOR; }\n";
const BUILD: [&str; 6] =
    ["archs=90", "formats=cubin", "file=k.cu", "library=ops", "file=k.cu", "archs=90"];

fn project() -> Project {
    let project = Project::new();
    project.write("k.cu", SOURCE).write("factor.h", "#define FACTOR 2");
    project
}

/// A copy of the toolkit whose nvcc runs this shell code first. `$real` is the true nvcc.
pub fn toolkit_with(project: &Project, prelude: &str) -> PathBuf {
    let program = "bin/nvcc";
    let copy = project.root.join("toolkit");
    let mut link = Command::new("cp");
    assert!(link.arg("-as").arg(real_toolkit()).arg(&copy).status().unwrap().success());
    fs::remove_file(copy.join(program)).unwrap();
    let real = real_toolkit().join(program);
    let script = format!("real={real:?}\n{prelude}\nexec \"$real\" \"$@\"");
    project.script(&format!("toolkit/{program}"), &script);
    copy
}

fn result(built: &Built, project: &Project) -> (Vec<String>, impl PartialEq + use<>) {
    let declarations =
        fs::read_to_string(project.out_dir().join("gpu-build/ops.library.rs")).unwrap();
    assert_has(&declarations, &["pub fn run("]);
    // One line has the toolkit's release.
    let rust = api(built).into_iter().chain(declarations.lines().map(str::to_owned));
    let rust = rust.filter(|line| !line.contains("toolkit:"));
    // A symbol with internal linkage has the name of the file that nvcc was given.
    let code = by_symbol(&built.image("k.sm_90.cubin")).unwrap();
    let rust = rust.filter(|line| !line.contains("_GLOBAL__N_"));
    (rust.collect(), Vec::from_iter(code.into_values()))
}

#[test]
fn a_toolkit_that_is_not_as_expected_takes_it() {
    let usual = project();
    let expected = result(&usual.build(&BUILD), &usual);
    let other_dry_run = r#"case " $* " in *" --dryrun "*) echo '{"steps": []}' >&2; exit;; esac"#;
    // The dry run shows a cicc that writes none of the files which it is asked for.
    let other_files = r#"case " $* " in *" --dryrun "*)
        "$real" "$@" 2>&1 | sed 's/--stub_file_name "[^"]*"/--stub_file_name "other.c"/' >&2; exit;; esac"#;
    for (prelude, reason) in [
        (&*reporting("14.0"), "CUDA 14.0 is newer than"),
        (other_dry_run, "nvcc's dry run is not as expected"),
        (other_files, "cicc's files are not as expected"),
    ] {
        let mut project = project();
        let toolkit = toolkit_with(&project, prelude);
        let built = project.env("CUDA_PATH", toolkit).build(&BUILD);
        assert_eq!(built.report.matches(&format!("takes the plain route: {reason}")).count(), 2);
        let (rust, code) = result(&built, &project);
        assert_eq!(rust.iter().zip(&expected.0).find(|(a, b)| a != b), None, "{reason}");
        assert!(rust == expected.0 && code == expected.1, "{reason}");
    }
}

#[test]
fn it_caches_and_notices_an_edited_header() {
    let mut project = project();
    project.env("GPU_BUILD_PLAIN", "1");
    let first = project.build(&BUILD);
    assert_has(&first.report, &["k.cu takes the plain route: GPU_BUILD_PLAIN asks for it"]);
    assert!(first.directives("rerun-if-changed").iter().any(|path| path.ends_with("factor.h")));
    let code = first.image("k.sm_90.cubin");

    fs::remove_dir_all(project.out_dir()).unwrap();
    let again = project.build(&BUILD);
    assert!(!again.report.contains(" compile "), "{}", again.report);
    assert!(again.image("k.sm_90.cubin") == code);

    let edited = project.write("factor.h", "#define FACTOR 3").build(&BUILD);
    assert!(edited.image("k.sm_90.cubin") != code);
    project.write(
        "main.c",
        "#include <stdio.h>\nint run(float*);\nint main() { printf(\"%d\", run(0)); }",
    );
    assert_eq!(edited.link_program(&project, "main.c"), "3");
}

#[test]
fn it_links_device_code_and_makes_instances() {
    for link in ["relocatable", "lto"] {
        let [usual, plain] = ["", "1"].map(|value| {
            let mut project = Project::new();
            project.write("f.cu", "__device__ int f(int x) { return x * 3; }");
            project.write(
                "k.cu",
                "__device__ int f(int);\ntemplate <int N> __global__ void k(int* x) { *x = f(*x) + N; }",
            );
            let module = ["module=k", "file=k.cu", "file=f.cu", "instances=k<4>", link];
            let settings = [&["archs=90", "formats=cubin"][..], &module].concat();
            let built = project.env("GPU_BUILD_PLAIN", value).build(&settings);
            (api(&built), by_symbol(&built.image("k.sm_90.cubin")).unwrap())
        });
        assert_eq!(usual.0, plain.0);
        assert!(usual.1 == plain.1 && !plain.1.is_empty(), "{link}");
    }
}

#[test]
fn a_compiler_that_is_killed_is_tried_again_and_at_last_alone() {
    let mut project = Project::simple();
    project.write("other.cu", "__global__ void other(int* x) { *x = 1; }");
    let (real, log) = (real_toolkit(), project.root.join("target/log"));
    // It is killed twice for one source, and notes each start and end.
    let prelude = format!(
        r#"real={real:?}/bin/$(basename "$0")
        case "$0 $*" in *ptxas*.ptx*) ;; *) exec "$real" "$@";; esac
        name=other; for word; do [ -f "$word" ] && grep -q '.entry k(' "$word" && name=k; done
        echo "+$name" >> {log:?}; sleep 0.3; "$real" "$@"; status=$?; echo "-$name" >> {log:?}
        [ $name = k ] && [ $(grep -c '+k' {log:?}) -le 2 ] && kill -9 $$; exit $status"#
    );
    let toolkit = wrapped(&project, "toolkit", &prelude);
    let built =
        project.env("CUDA_PATH", toolkit).build(&["dir=.", "exclude=toolkit/**", "archs=90-real"]);
    assert_eq!(built.launchers(), ["k", "other"]);
    let log = fs::read_to_string(log).unwrap();
    let (before, last) = log.rsplit_once("+k\n").unwrap();
    assert_eq!(before.matches("+k").count(), 2, "{log}");
    assert!(before.matches('+').count() == before.matches('-').count() && last.starts_with("-k"));
}
