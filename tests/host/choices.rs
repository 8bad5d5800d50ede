//! The toolkit, the host compiler and the targets are those that the user chose, and each names its origin.

use std::os::unix::fs::symlink;

use gpu_build_tests::harness::assert_has;

use crate::command::{doctor, facts};
use crate::project::{Project, real_toolkit};
use crate::toolkits::{bare, wrapped};

const BUILD: [&str; 2] = ["file=k.cu", "archs=90"];

/// A program that notes each of its runs in `<name>.log`, and then runs another.
fn noting(project: &Project, path: &str, name: &str, program: &str) -> std::path::PathBuf {
    project.script(
        path,
        &format!("echo \"$*\" >> '{}/{name}.log'; exec '{program}' \"$@\"", project.root.display()),
    )
}

/// What such a program was asked since the last call.
fn take_log(project: &Project, name: &str) -> String {
    let path = project.root.join(format!("{name}.log"));
    let log = std::fs::read_to_string(&path).unwrap_or_default();
    project.write(path, "");
    log
}

#[test]
fn an_nvcc_is_used_however_it_was_chosen() {
    let real = real_toolkit().join("bin/nvcc");
    for variable in ["PATH", "CUDACXX", "NVCC"] {
        let mut project = bare();
        // A search that ignored the choice would find this one.
        let other = wrapped(&project, "other", "");
        project.env("CONDA_PREFIX", other);
        let wrapper = noting(&project, "tools/nvcc", "nvcc", real.to_str().unwrap());
        let link = project.write("links/.keep", "").root.join("links/nvcc");
        symlink(&real, &link).unwrap();
        for program in [&wrapper, &link] {
            let path = format!("{}:/usr/bin:/bin", program.with_file_name("").display());
            project
                .env(variable, if variable == "PATH" { path.as_ref() } else { program.as_path() });
            let built = project.build(&[BUILD[0], BUILD[1], "embed_libdevice"]);
            assert_eq!(
                built.toolkit().canonicalize().unwrap(),
                real_toolkit().canonicalize().unwrap()
            );
            assert_has(&built.report, &[variable, program.to_str().unwrap()]);
            assert_eq!(take_log(&project, "nvcc").contains("k.cu"), *program == wrapper);
        }
    }
    let error = bare().env("CUDACXX", "ccache nvcc").error(&BUILD);
    assert_has(error, &["CUDACXX=ccache nvcc: there is no such program", "GPU_BUILD_WRAPPER"]);
}

#[test]
fn builds_and_doctor_use_the_host_compiler_that_a_variable_names() {
    let choices = [
        ("CUDAHOSTCXX", ""),
        ("NVCC_CCBIN", ""),
        // As conda's activation sets it.
        ("NVCC_PREPEND_FLAGS", " -ccbin="),
    ];
    for (variable, prefix) in choices {
        let mut project = Project::simple();
        let compiler = noting(&project, "own/g++", "g++", "g++");
        project
            .env("NVCC_CCBIN", "/no/g++")
            .env(variable, format!("{prefix}{}", compiler.display()));
        let origin = format!("the host compiler {} comes from ", compiler.display());
        assert_has(project.build(&BUILD).report, &[&origin, variable]);
        assert_has(take_log(&project, "g++"), &["k.cu"]);
        assert_has(&doctor(&project, 0)["host compiler"], &["[ok]", "own/g++", variable]);
        assert_has(take_log(&project, "g++"), &[".cu"]);
        assert_has(project.write("k.cu", "nonsense").error(&BUILD), &["k.cu:1: error", &origin]);
    }
}

#[test]
fn stated_targets_beat_cudaarchs_which_is_named_where_it_counts() {
    let mut project = Project::simple();
    project.env("CUDAARCHS", "75-real;86-real");
    assert_eq!(project.build(&["file=k.cu", "archs=80-real"]).objects("k"), "sm_80");
    assert_eq!(project.build(&["module=k", "file=k.cu", "archs=80-real"]).objects("k"), "sm_80");
    assert_eq!(
        facts(&project, "compile k.cu -o out --archs 80", 0)["targets"],
        serde_json::json!(["sm_80"])
    );
    let built = project.build(&["file=k.cu"]);
    assert_eq!(built.objects("k"), "sm_75, sm_86");
    assert_has(built.report, &["the target list comes from CUDAARCHS"]);
    assert_has(&doctor(&project, 0)["targets"], &["sm_75, sm_86", "CUDAARCHS"]);
    project.write("k.cu", "__global__ void k() { asm volatile(\"barrier.cluster.arrive;\"); }");
    assert_has(project.error(&["file=k.cu"]), &["CUDAARCHS"]);
}

#[test]
fn a_folder_without_nvcc_points_to_the_toolkit_that_a_search_finds() {
    let mut project = bare();
    let system = wrapped(&project, "usr", "");
    project.write("usr/lib/cuda/version.txt", "CUDA Version 12.4");
    project
        .env("CUDA_PATH", system.join("lib/cuda"))
        .env("PATH", format!("{}/bin:/usr/bin:/bin", system.display()));
    assert_has(
        project.error(&BUILD),
        &["no bin/nvcc", "A search finds CUDA", &format!(" in {}", system.display())],
    );
}

#[test]
fn the_cure_for_no_toolkit_installs_from_a_folder_that_has_the_command() {
    if ["/usr/local/cuda", "/opt/cuda", "/usr/bin/nvcc"]
        .iter()
        .any(|path| std::path::Path::new(path).exists())
    {
        return;
    }
    let error = bare().error(&BUILD);
    let folder = error.split_once("cargo install --path \"").unwrap().1.split('"').next().unwrap();
    let manifest = std::fs::read_to_string(format!("{folder}/Cargo.toml")).unwrap();
    assert_has(manifest, &["name = \"gpu-build\"", "cli = "]);
}
