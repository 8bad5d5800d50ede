//! A build deletes and overwrites only what it wrote, and leaves nothing stale for a crate to find.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::command::run;
use crate::downstream::Crate;
use crate::project::{KERNEL, Project, real_toolkit};

#[test]
fn a_folder_of_the_user_s_is_not_taken_for_the_output() {
    let project = Project::new();
    project.write("gpu-build/kernels/k.cu", KERNEL).write("gpu-build/kernels.rs", "// Mine.");
    let (code, _, error) = run(&project, "compile gpu-build/kernels -o . --archs 90");
    assert_eq!(code, 1);
    assert_has(error, &["has files that gpu-build did not write"]);
    let read = |path| fs::read_to_string(project.root.join(path)).unwrap();
    assert_eq!(
        [read("gpu-build/kernels/k.cu"), read("gpu-build/kernels.rs")],
        [KERNEL, "// Mine."]
    );
}

#[test]
fn a_file_that_is_put_among_the_images_stays() {
    let project = Project::simple();
    assert_eq!(run(&project, "compile k.cu -o . --archs 90").0, 0);
    project.write("gpu-build/kernels/mine.cu", KERNEL).write("other.cu", KERNEL);
    assert_eq!(run(&project, "compile other.cu -o . --archs 90").0, 0);
    let exists = |name| project.root.join("gpu-build/kernels").join(name).exists();
    assert_eq!(["mine.cu", "other.fatbin", "k.fatbin"].map(exists), [true, true, false]);
    let (_, _, error) = run(&project, "compile gpu-build/kernels/mine.cu -o . --archs 90");
    assert_has(error, &["the folder that this build writes its images to"]);
}

#[test]
fn a_build_removes_the_last_one_s_files_and_no_others() {
    let project = Project::simple();
    let text = format!("source=made.cu={KERNEL}");
    project.build(&["archs=90", "c_symbols=first", &text, "library=one", "file=k.cu"]);
    let path = |name: &str| project.out_dir().join("gpu-build").join(name);
    let folders = ["kernels.include", "kernels.sources", "kernels.libraries"];
    let count = |folder| walkdir::WalkDir::new(path(folder)).into_iter().flatten();
    let count = |folder| count(folder).filter(|one| one.file_type().is_file()).count();
    for folder in folders {
        assert_ne!(count(folder), 0, "{folder}");
        fs::write(path(folder).join("mine"), "").unwrap();
    }
    project.build(&["archs=90", "file=k.cu"]);
    for folder in folders {
        assert!(count(folder) == 1 && path(folder).join("mine").exists(), "{folder}");
    }
}

#[test]
fn the_code_of_a_build_that_got_another_name_is_not_found() {
    let script =
        r#"Build::new().name("kernels").file("snapshots/plain.cu").archs("90").compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", script);
    let project = &downstream.project;
    project.write("src/lib.rs", "pub mod kernels { gpu_runtime::include_kernels!(); }");
    downstream.succeeds(&["check"]);

    // An editor and a terminal often differ in `PATH`.
    let runs_anything = |folder: &str| {
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(std::env::split_paths(&path).chain([folder.into()]));
        let mut check = downstream.command(&["check", "--verbose"]);
        check.env("CUDA_PATH", real_toolkit()).env("PATH", path.unwrap());
        String::from_utf8(check.output().unwrap().stderr).unwrap().contains("Running")
    };
    runs_anything("first");
    assert!(!runs_anything("second"));

    let script = fs::read_to_string(project.root.join("build.rs")).unwrap();
    project.write("build.rs", script.replace("\"kernels\"", "\"other\""));
    assert_has(downstream.cargo(&["check"]).1, &["compiled no build with the name `kernels`"]);
}
