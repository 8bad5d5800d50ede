//! Changes that touch none of the files that were read, and still change the result.

use std::fs;
use std::os::unix::fs::symlink;

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const PTX: [&str; 3] = ["file=kernels/k.cu", "archs=90", "formats=ptx"];
const STORE: &str = "extern \"C\" __global__ void k(int* o) { *o = V; }\n";

#[track_caller]
fn assert_value(project: &Project, more: &[&str], value: &str) {
    assert_has(project.build(&[&PTX, more].concat()).text("k.sm_90.ptx"), &[value]);
}

fn optional(name: &str) -> String {
    format!(
        "#define TEXT(x) #x\n#define JOIN(a, b) TEXT(a##b.h)\n#define HAS(x) __has_include(x)\n\
         #if HAS({name})\n#include {name}\n#else\n#define V 1001\n#endif\n{STORE}"
    )
}

#[test]
fn a_header_that_appears_or_goes_is_noticed_however_it_is_named() {
    let cases = [
        ("\"cfg.h\"", "kernels/cfg.h", "compiler=nvcc"),
        ("JOIN(deep/c, fg)", "kernels/deep/cfg.h", "compiler=nvcc"),
        ("\"../cfg.h\"", "cfg.h", "compiler=nvcc"),
        ("<cfg.h>", "not/yet/cfg.h", "flag=-Xcompiler=-Inot/yet"),
        ("\"cfg.h\"", "kernels/cfg.h", "compiler=nvrtc"),
    ];
    for (name, path, setting) in cases {
        let project = Project::new();
        project.write("kernels/k.cu", optional(name)).write("kernels/deep/.keep", "");
        assert_value(&project, &[setting], "1001");
        assert_value(project.write(path, "#define V 1002"), &[setting], "1002");
        assert_value(project.write(path, "#define V 1003"), &[setting], "1003");
        fs::remove_file(project.root.join(path)).unwrap();
        assert_value(&project, &[setting], "1001");
    }
}

#[test]
fn system_folders_and_options_files_are_watched() {
    let project = Project::new();
    project
        .write("kernels/k.cu", format!("#include <h.h>\n{STORE}"))
        .write("second/h.h", "#define V 1000 + N + M");
    project
        .write("first/.keep", "")
        .write("options", "-isystem first,second -DN=1")
        .write("host", "-DM=0");
    let flags = ["flag=--options-file=options", "flag=-Xcompiler=@host"];
    let built = project.build(&[&PTX[..], &flags].concat());
    for path in ["first", "options", "host"] {
        assert!(built.directives("rerun-if-changed").contains(&path), "{path}");
    }
    assert_value(project.write("first/h.h", "#define V 2000 + N + M"), &flags, "2001");
    assert_value(project.write("options", "-isystem first,second -DN=2"), &flags, "2002");
    assert_value(project.write("host", "-DM=10"), &flags, "2012");
}

#[test]
fn one_header_behind_two_links_has_two_siblings() {
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let project = Project::new();
        project.write(
            "kernels/k.cu",
            format!("#include \"a/h.h\"\n#include \"b/h.h\"\n#define V A + B\n{STORE}"),
        );
        project
            .write("h.h", "#include \"cfg.h\"\n")
            .write("kernels/a/cfg.h", "#define A 1000")
            .write("kernels/b/cfg.h", "#define B 1");
        for folder in ["kernels/a", "kernels/b"] {
            symlink("../../h.h", project.root.join(folder).join("h.h")).unwrap();
        }
        assert_value(&project, &[compiler], "1001");
        assert_value(project.write("kernels/b/cfg.h", "#define B 2"), &[compiler], "1002");
    }
}

#[test]
fn a_copy_that_pragma_once_skipped_is_read_once_it_differs() {
    let project = Project::new();
    let header = "#pragma once\n#undef V\n#define V 1001\n";
    project.write("kernels/k.cu", format!("#include \"a.h\"\n#include \"b.h\"\n{STORE}"));
    // gcc takes two files with the same content and time for one.
    for path in ["kernels/a.h", "kernels/b.h"] {
        let file =
            fs::File::options().append(true).open(project.write(path, header).root.join(path));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_value(&project, &[], "1001");
    assert_value(project.write("kernels/b.h", header.replace("1001", "1002")), &[], "1002");
}

#[test]
fn the_tools_variables_are_in_the_key_and_take_effect() {
    let mut project = Project::new();
    project.write(
        "k.cu",
        "__global__ void k(float* x) { for (int i = 0; i < 16; ++i) x[i] = x[i] * x[i + 1] + 1; }",
    );
    let build = ["file=k.cu", "archs=90", "formats=cubin"];
    let plain = project.build(&build).image("k.sm_90.cubin");
    for (name, value) in [("PTXAS_FLAGS", "-O0"), ("OCG_FLAGS", "-O1"), ("NVVM_FLAGS", "-O0")] {
        let built = project.env(name, value).build(&build);
        assert!(built.directives("rerun-if-env-changed").contains(&name), "{name}");
        assert!(built.image("k.sm_90.cubin") != plain, "{name}");
        assert!(project.unset(name).build(&build).image("k.sm_90.cubin") == plain, "{name}");
    }
    for (name, value) in [("NV_NVVM_VERSION", "nvvm70"), ("NVLINK_FLAGS", "-w")] {
        assert_eq!(project.env(name, value).build(&build).rebuilt(), ["k"], "{name}");
    }
}

#[test]
fn a_source_that_tells_the_time_is_read_again_on_each_run() {
    let project = Project::new();
    project.write("k.cu", "__device__ char built[] = __TIMESTAMP__;\n__global__ void k() {}");
    let saved_at = |seconds| {
        let file = fs::File::options().append(true).open(project.root.join("k.cu")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
        project.build(&["file=k.cu", "archs=90", "formats=ptx"]).text("k.sm_90.ptx")
    };
    assert_ne!(saved_at(100_000), saved_at(100_001));
}

#[test]
fn a_new_file_that_changes_nothing_compiles_nothing() {
    let project = Project::new();
    project
        .write("src/k.cu", KERNEL)
        .write("src/a.cu", optional("\"cfg.h\""))
        .write("src/b.cpp", "int b;");
    let build = ["archs=80;90", "file=src/k.cu", "library=a", "file=src/a.cu", "file=src/b.cpp"];
    project.build(&build);
    let report = project.write("src/notes.txt", "").build(&build).report;
    assert!(report.contains("up to date") && !report.contains(" compile "), "{report}");
    let report = project.write("src/cfg.h", "#define V 2").build(&build).report;
    assert_has(report.split_once("library liba").unwrap().1, &[" compile "]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_unchanged_module_only_asks_the_host_compiler_what_it_is() {
    let mut project = Project::new();
    // A target that is declared and does not compile must not be tried again either.
    project.write("k.cu", format!("#if __CUDA_ARCH__ < 800\n#error too old\n#endif\n{KERNEL}"));
    project.write("count.c", "#include <fcntl.h>\n#include <unistd.h>\n\
        __attribute__((constructor)) static void count(void) { int f = open(LOG, O_WRONLY | O_APPEND | O_CREAT, 0644); write(f, \"x\", 1); close(f); }");
    let log = project.out_dir().with_file_name("processes");
    let library = project.out_dir().with_file_name("count.so");
    let mut cc = project.program("cc");
    cc.args(["-shared", "-fPIC", "count.c", &format!("-DLOG={log:?}"), "-o"]).arg(&library);
    assert!(cc.status().unwrap().success());
    let build = ["file=k.cu", "archs=75;90"];
    project.env("GPU_BUILD_ARCHS", "90").build(&build);
    project.env("LD_PRELOAD", &library).build(&build);
    // The build script itself is the other.
    assert_eq!(fs::read_to_string(&log).unwrap(), "xx");
}

#[test]
fn a_header_for_one_target_is_found_by_its_pieced_name() {
    let project = Project::new();
    let name = "#define S(x) #x\n#define N(a) S(../tuned/a.h)\n#define NAME(a) N(a)\n";
    project.write("kernels/k.cu", format!("{name}{}", optional("NAME(__CUDA_ARCH__)")));
    assert_value(&project, &[], "1001");
    assert_value(project.write("tuned/900.h", "#define V 1002"), &[], "1002");
}

/// A script that runs g++ with a macro, which stands for another release.
fn compiler(value: u32, padding: &str) -> String {
    format!("#{padding}\nexec /usr/bin/g++ -DV={value} \"$@\"\n#{padding}")
}

#[test]
fn a_compiler_counts_with_all_its_bytes_and_behind_a_wrapper() {
    let project = Project::new();
    project.write("kernels/k.cu", STORE);
    let padding = "x".repeat(1 << 20);
    for value in [1001, 1002] {
        project.script("tools/g++", &compiler(value, &padding));
        assert_value(&project, &["host_compiler=tools/g++"], &value.to_string());
    }
    // As with ccache's links, the program that nvcc starts stays the same.
    let behind = project.root.join("behind/g++");
    project.script("tools/g++", &format!("exec {behind:?} \"$@\""));
    for value in [1003, 1004] {
        project.script("behind/g++", &compiler(value, ""));
        assert_value(&project, &["host_compiler=tools/g++"], &value.to_string());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn cargo_runs_the_script_for_a_new_file_beside_rust_and_for_a_moved_link() {
    let script = r#"Build::new().dir(".").exclude("snapshots/**").archs("90").compile()?;
        Build::new().name("one").file("src/x.cu").archs("90").formats([Format::Ptx]).compile()?;"#;
    let downstream = crate::downstream::Crate::new("2024", "gpu-runtime", script);
    let project = &downstream.project;
    let links = tempfile::tempdir().unwrap();
    let link = links.path().join("cuda");
    symlink(crate::project::real_toolkit(), links.path().join("other")).unwrap();
    symlink(crate::project::real_toolkit(), &link).unwrap();
    let run = || {
        let output =
            downstream.command(&["run", "--verbose"]).env("CUDA_PATH", &link).output().unwrap();
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
    };
    let main = r#"mod all { gpu_runtime::include_kernels!(); }
        mod one { gpu_runtime::include_kernels!("one"); }
        fn main() { println!("{} modules {}", all::MODULES.len(), String::from_utf8_lossy(one::x::ptx())) }"#;
    project.write("src/main.rs", main).write("src/x.cu", optional("\"tuned.h\""));
    assert_has(run(), &["1 modules", "1001"]);
    assert!(!run().contains("build-script"));
    project.write("src/tuned.h", "#define V 1002");
    assert_has(run(), &["1 modules", "1002"]);
    project.write("new.cu", KERNEL);
    assert_has(run(), &["2 modules"]);

    fs::remove_file(&link).unwrap();
    symlink("other", &link).unwrap();
    assert_has(run(), &["build-script"]);
    let built = Project::simple().build(&["file=k.cu", "archs=90"]);
    assert!(built.directives("rerun-if-changed").iter().any(|path| path.ends_with("/cicc")));
}
