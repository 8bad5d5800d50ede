//! `git_include`, on a repository in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::Project;

const SOURCE: &str = "#include <lib/value.h>\nextern \"C\" __global__ void k(VALUE x) {}\n";

/// It has two commits. The header names `short` in the first, and `double` in the second.
struct Repository {
    folder: Project,
    first: String,
}

impl Repository {
    fn new() -> Self {
        let mut this = Self { folder: Project::named("a repository"), first: String::new() };
        this.git(&["init", "--quiet"]);
        this.first = this.commit("short");
        this.commit("double");
        this
    }

    fn commit(&self, ty: &str) -> String {
        self.folder.write("include/lib/value.h", format!("#define VALUE {ty}\n"));
        self.git(&["add", "."]);
        self.git(&["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm", ty]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git").current_dir(&self.folder.root).args(arguments).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn url(&self) -> String {
        self.folder.root.display().to_string()
    }

    fn setting(&self) -> String {
        format!("git_include={}|{}|include", self.url(), self.first)
    }
}

fn online() -> Project {
    let mut project = Project::new();
    project.env("CARGO_NET_OFFLINE", "false").write("k.cu", SOURCE);
    project
}

fn names_in(folder: &Path) -> Vec<PathBuf> {
    let mut names = Vec::from_iter(folder.read_dir().unwrap().map(|one| one.unwrap().path()));
    names.sort();
    names
}

#[test]
fn a_commit_is_fetched_once_and_then_needs_no_repository() {
    let repository = Repository::new();
    let setting = repository.setting();
    let settings = ["archs=90", "file=k.cu", &setting];
    let mut project = online();
    // The first protocol gives out no single commit, and the other setting would change the file.
    project.write("gitconfig", "[protocol]\nversion = 0\n[core]\nautocrlf = true\n");
    let config = project.root.join("gitconfig");
    assert_eq!(project.env("GIT_CONFIG_GLOBAL", config).build(&settings).parameters("k"), "x: i16");
    let header = project.cache().join("git").join(&repository.first).join("include/lib/value.h");
    assert_eq!(fs::read_to_string(header).unwrap(), "#define VALUE short\n");

    drop(repository);
    project.env("CARGO_NET_OFFLINE", "true").write("k.cu", SOURCE.replace(" x", " y"));
    assert_eq!(project.build(&settings).parameters("k"), "y: i16");
}

#[test]
fn builds_that_race_or_are_killed_leave_one_whole_checkout() {
    let repository = Repository::new();
    let setting = repository.setting();
    let settings = ["archs=90", "file=k.cu", &setting];
    let mut killed = online();
    let cache = killed.cache();
    // This git does its last step only in part, and kills the build.
    let real = Command::new("sh").args(["-c", "command -v git"]).output().unwrap().stdout;
    let real = String::from_utf8(real).unwrap();
    let script =
        "case \"$*\" in *read-tree*) mkdir \"$GIT_WORK_TREE/include\"; kill -9 $PPID; exit;; esac";
    killed.stand_in("git", &format!("{script}\nexec {} \"$@\"", real.trim()));
    assert_eq!(killed.command(&settings).output().unwrap().status.code(), None);

    let mut racers = [online(), online(), online()];
    let children = racers.each_mut().map(|project| {
        let mut command = project.env("GPU_BUILD_CACHE_DIR", &cache).command(&settings);
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    });
    for child in children {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let checkout = cache.join("git").join(&repository.first);
    assert_eq!(names_in(&cache.join("git")), [checkout.clone(), checkout.with_extension("lock")]);
}

#[test]
fn offline_it_says_how_to_supply_the_folder() {
    let repository = Repository::new();
    let setting = repository.setting();
    let settings = ["archs=90", "file=k.cu", &setting];
    let advice = ["Cargo is offline", "GPU_BUILD_GIT_DIR", &repository.first];
    let mut project = online();
    assert_has(project.env("CARGO_NET_OFFLINE", "true").error(&settings), &advice);
    project.unset("CARGO_NET_OFFLINE").write(".cargo/config.toml", "[net]\noffline = true\n");
    assert_has(project.error(&settings), &advice);

    project.write(format!("vendor/{}/include/lib/value.h", repository.first), "#define VALUE char");
    assert_eq!(
        project.env("GPU_BUILD_GIT_DIR", "vendor").build(&settings).parameters("k"),
        "x: i8"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn cargo_s_own_flag_counts_as_offline_and_a_fetch_does_not_rerun_the_script() {
    let repository = Repository::new();
    let build = format!(
        r#"Build::new().archs("90").file("k.cu").git_include({:?}, {:?}, "include").compile()?;"#,
        repository.url(),
        repository.first
    );
    let downstream = Crate::new("2024", "gpu-runtime", &build);
    downstream.project.write("k.cu", SOURCE).write("src/lib.rs", "");
    let cargo = |flags: &[&str]| {
        let mut command = downstream.command(&["build", "-v"]);
        command
            .env_remove("CARGO_NET_OFFLINE")
            .env("GPU_BUILD_CACHE_DIR", downstream.project.cache());
        String::from_utf8(command.args(flags).output().unwrap().stderr).unwrap()
    };
    assert_has(cargo(&["--offline"]), &["Cargo is offline"]);
    assert_has(cargo(&[]), &["Finished"]);
    assert_has(cargo(&["--offline"]), &["Fresh downstream"]);
}

#[test]
fn a_bundle_spares_the_fetch() {
    let repository = Repository::new();
    let setting = repository.setting();
    let settings = ["archs=90", "prebuilt=.", "file=k.cu", &setting];
    let mut author = online();
    let exported = author.env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    assert!(!exported.warnings().contains("outside the crate"), "{}", exported.warnings());
    let mut user = online();
    user.write("kernels.gpubundle", fs::read(author.root.join("kernels.gpubundle")).unwrap());
    user.without_toolkit().env("CARGO_NET_OFFLINE", "true");
    assert_eq!(user.build(&settings).parameters("k"), "x: i16");

    let later = setting.replace(&repository.first, &repository.git(&["rev-parse", "HEAD"]));
    assert_has(user.error(&[&settings[..3], &[&later]].concat()), &["`include` of the module `k`"]);
}

#[test]
fn what_does_not_pin_the_files_is_refused() {
    let repository = Repository::new();
    let url = repository.url();
    let first = &repository.first;
    let tree = repository.git(&["rev-parse", "HEAD^{tree}"]);
    let cases = [
        (format!("{url}|main|include"), "full commit hash"),
        (format!("{url}|{}|include", &first[..12]), "full commit hash"),
        (format!("{url}|{}|include", "0".repeat(40)), "no such commit"),
        (format!("{url}|{tree}|include"), "no such commit"),
        (format!("{url}/gone|{first}|include"), "`git fetch` failed"),
        (format!("--upload-pack=touch ran|{first}|include"), "`git fetch` failed"),
        (format!("{url}|{first}|../include"), "inside the repository"),
        (format!("{url}|{first}|headers"), "no such folder"),
    ];
    let project = online();
    for (value, expected) in cases {
        let error = project.error(&["archs=90", "file=k.cu", &format!("git_include={value}")]);
        assert_has(error, &["git_include(", expected]);
    }
    assert!(!project.root.join("ran").exists());
}
