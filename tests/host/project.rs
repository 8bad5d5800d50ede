//! A crate's folder, in which the stand-in build script runs as Cargo would run it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tempfile::TempDir;

pub const KERNEL: &str = "extern \"C\" __global__ void k(float* x) { *x = 1; }\n";

/// Under Wine, the Cargo that built the tests is no Windows program.
pub const CARGO: &str = if cfg!(windows) { "cargo" } else { env!("CARGO") };

/// What would otherwise leak in from the machine that runs the tests.
pub const TARGET_VARIABLES: [&str; 3] = ["GPU_BUILD_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

pub struct Project {
    pub root: PathBuf,
    folder: TempDir,
    variables: Vec<(OsString, Option<OsString>)>,
}

/// What one run of the build script did.
pub struct Built {
    pub stdout: String,
    pub report: String,
    out_dir: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        Self::named("crate")
    }

    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join(name);
        fs::create_dir(&root).unwrap();
        Self { root, folder, variables: Vec::new() }
    }

    /// With copies of the sources in `tests/routes`.
    pub fn with_routes() -> Self {
        let project = Self::new();
        for entry in
            Path::new(env!("CARGO_MANIFEST_DIR")).join("routes").read_dir().unwrap().flatten()
        {
            project.write(entry.file_name(), fs::read(entry.path()).unwrap());
        }
        project
    }

    /// With copies of these files of `tests/crates`.
    pub fn with_cases(names: &[&str]) -> Self {
        let project = Self::new();
        project.copy("crates", names);
        project
    }

    /// Copies these files from a folder of `tests`.
    pub fn copy(&self, folder: &str, names: &[&str]) -> &Self {
        for name in names {
            self.write(name, fixture(&format!("{folder}/{name}")));
        }
        self
    }

    /// With one kernel, in `k.cu`.
    pub fn simple() -> Self {
        let project = Self::new();
        project.write("k.cu", KERNEL);
        project
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        // Written by another process: a thread of this one that forks while the file is open
        // would make it busy.
        self.write(format!("{path}.text"), format!("#!/bin/sh\n{body}\n"));
        let path = self.root.join(path);
        assert!(
            Command::new("install")
                .arg(format!("{}.text", path.display()))
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        path
    }

    /// Puts a stand-in program ahead of everything on `PATH`.
    #[cfg(unix)]
    pub fn stand_in(&mut self, name: &str, body: &str) -> &mut Self {
        self.script(&format!("path/{name}"), body);
        let path = format!("{}/path:{}", self.root.display(), std::env::var("PATH").unwrap());
        self.env("PATH", path)
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.push((name.into(), Some(value.as_ref().into())));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.push((name.into(), None));
        self
    }

    pub fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    pub fn out_dir(&self) -> PathBuf {
        self.root.join("target/out")
    }

    /// Any build that looks for a toolkit fails, whatever this machine has.
    pub fn without_toolkit(&mut self) -> &mut Self {
        let nowhere = self.root.join("no-toolkit");
        self.env("CUDA_PATH", nowhere)
    }

    pub fn command(&self, settings: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_build-script"));
        command.args(settings);
        command
    }

    /// In the crate's folder and environment.
    pub fn program(&self, path: &str) -> Command {
        fs::create_dir_all(self.out_dir()).unwrap();
        self.write("target/CACHEDIR.TAG", "");
        let mut command = Command::new(path);
        command
            .current_dir(&self.root)
            .env("OUT_DIR", self.out_dir())
            .env("GPU_BUILD_CACHE_DIR", self.cache());
        command.envs([
            ("HOST", env!("OWN_TRIPLE")),
            ("TARGET", env!("OWN_TRIPLE")),
            ("OPT_LEVEL", "3"),
            ("CARGO_PKG_NAME", "a-crate"),
        ]);
        for name in TARGET_VARIABLES.into_iter().chain(["CARGO_MAKEFLAGS", "MAKEFLAGS"]) {
            command.env_remove(name);
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Runs plain nvcc in the crate's folder.
    #[track_caller]
    pub fn nvcc(&self, arguments: &[&str]) {
        let mut nvcc = Command::new(real_toolkit().join("bin/nvcc"));
        let output = nvcc.args(arguments).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn run(&self, settings: &[&str]) -> (Option<i32>, Built) {
        let output = self.command(settings).output().unwrap();
        let [stdout, report] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (
            output.status.code(),
            Built {
                stdout,
                report: if output.status.success() { format!("\n{report}") } else { report },
                out_dir: self.out_dir().join("gpu-build"),
            },
        )
    }

    #[track_caller]
    pub fn build(&self, settings: &[&str]) -> Built {
        let (code, built) = self.run(settings);
        assert_eq!(code, Some(0), "{}", built.report);
        // It changes all the time, so Cargo would run the script on every build.
        assert!(!built.directives("rerun-if-changed").contains(&"/tmp"));
        built
    }

    /// The message of a build that returns an error. A panic would have another exit code.
    #[track_caller]
    pub fn error(&self, settings: &[&str]) -> String {
        let (code, built) = self.run(settings);
        assert_eq!(code, Some(1), "{}", built.report);
        built.report
    }
}

impl Built {
    pub fn rust(&self) -> String {
        fs::read_to_string(self.out_dir.join("kernels.rs")).unwrap()
    }

    /// What `include_library!` gives for this library.
    pub fn declarations(&self, library: &str) -> String {
        fs::read_to_string(self.out_dir.join(format!("{library}.library.rs"))).unwrap()
    }

    pub fn image(&self, name: &str) -> Vec<u8> {
        fs::read(self.image_path(name)).unwrap()
    }

    pub fn image_path(&self, name: &str) -> PathBuf {
        self.out_dir.join("kernels").join(name)
    }

    pub fn intermediate(&self, name: &str) -> String {
        fs::read_to_string(self.out_dir.join("kernels.intermediates").join(name)).unwrap()
    }

    /// A launcher's parameters after the stream and the launch, on one line.
    pub fn parameters(&self, launcher: &str) -> String {
        let rust = self.rust();
        let (_, rest) = rust.split_once(&format!("pub unsafe fn {launcher}")).unwrap();
        let list = rest.split_once("__rt::Launch,").unwrap().1.split_once(") ->").unwrap().0;
        list.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace("__rt::", "")
            .replace("super::", "")
            .trim_end_matches(',')
            .to_owned()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.image(name)).unwrap()
    }

    pub fn launchers(&self) -> Vec<String> {
        let rust = self.rust();
        let names = rust
            .split("pub unsafe fn ")
            .skip(1)
            .map(|rest| rest.split(['(', '<']).next().unwrap().to_owned());
        names.collect()
    }

    /// Each module's name, and the lines under it.
    fn sections(&self) -> impl Iterator<Item = (&str, &str)> {
        self.report.split("\nmodule ").skip(1).map(|section| section.split_once(": ").unwrap())
    }

    pub fn modules(&self) -> Vec<&str> {
        self.sections().map(|(name, _)| name).collect()
    }

    pub fn section(&self, module: &str) -> &str {
        self.sections().find(|(name, _)| *name == module).unwrap().1
    }

    /// How many jobs of a stage ran for a module, over all its targets.
    pub fn jobs(&self, module: &str, stage: &str) -> u32 {
        let lines =
            self.section(module).lines().filter(|line| line.contains(&format!(" {stage} ")));
        lines.map(|line| line.rsplit(' ').nth(1).unwrap().parse::<u32>().unwrap()).sum()
    }

    pub fn objects(&self, module: &str) -> &str {
        self.section(module).split(['[', ']']).nth(1).unwrap()
    }

    /// The modules for which a tool ran.
    pub fn rebuilt(&self) -> Vec<&str> {
        self.sections()
            .filter(|(_, section)| !section.contains("up to date"))
            .map(|(name, _)| name)
            .collect()
    }

    pub fn directives(&self, kind: &str) -> Vec<&str> {
        self.stdout
            .lines()
            .filter_map(|line| line.strip_prefix("cargo:")?.strip_prefix(kind)?.strip_prefix('='))
            .collect()
    }

    pub fn warnings(&self) -> String {
        self.directives("warning").join("\n")
    }

    /// Links a C file with the libraries as Cargo would, and gives what the program prints.
    #[cfg(target_os = "linux")]
    #[track_caller]
    pub fn link_program(&self, project: &Project, main: &str) -> String {
        let folders = self.directives("rustc-link-search").into_iter();
        let folders = Vec::from_iter(folders.map(|folder| folder.trim_start_matches("native=")));
        let libraries = self.directives("rustc-link-lib").into_iter().map(|library| {
            let (kind, name) = library.split_once('=').unwrap_or(("", library));
            match kind {
                _ if kind.contains("+verbatim") => format!("-l:{name}"),
                _ if kind.starts_with("static") => format!("-l:lib{name}.a"),
                _ => format!("-l{name}"),
            }
        });
        let program = project.out_dir().with_file_name("program");
        let mut cc = Command::new("cc");
        cc.current_dir(&project.root).arg(main);
        cc.args(folders.iter().map(|folder| format!("-L{folder}"))).args(libraries);
        assert!(cc.arg("-o").arg(&program).status().unwrap().success());
        // Cargo gives a program only the folders that are inside its target folder.
        let own = folders.iter().filter(|folder| Path::new(folder).starts_with(&project.root));
        let search_path = std::env::join_paths(own.copied().chain(["driver"])).unwrap();
        let mut program = Command::new(program);
        let output = program
            .current_dir(&project.root)
            .env("LD_LIBRARY_PATH", search_path)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn toolkit(&self) -> &Path {
        self.report
            .split_once("toolkit: ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap()
            .split_once(" in ")
            .unwrap()
            .1
            .as_ref()
    }
}

/// Reads a file below `tests`.
pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// What one of LLVM's own tools prints.
pub fn llvm_tool(name: &str, args: &[&str], file: &Path) -> String {
    let output = Command::new(Path::new(env!("LLVM_TOOLS")).join(name))
        .args(args)
        .arg(file)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The root of the toolkit that builds find on this machine.
pub fn real_toolkit() -> &'static Path {
    static ROOT: OnceLock<PathBuf> = OnceLock::new();
    ROOT.get_or_init(|| Project::new().build(&["embed_libdevice"]).toolkit().to_owned())
}

/// The major and minor version of the toolkit that the tests use.
pub fn real_release() -> (u32, u32) {
    static REPORT: OnceLock<String> = OnceLock::new();
    let report = REPORT.get_or_init(|| Project::new().build(&["embed_libdevice"]).report);
    let (_, rest) = report.split_once("toolkit: CUDA ").unwrap();
    let mut numbers = rest.split(['.', ' ']).map(|number| number.parse().unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

/// Whether one of that toolkit's programs has this option.
pub fn has_option(program: &str, option: &str) -> bool {
    let help = Command::new(real_toolkit().join("bin").join(program)).arg("--help").output();
    String::from_utf8_lossy(&help.unwrap().stdout).contains(option)
}

/// fatbinary's options for Zstandard, for LZ4 and for no compression. Before it had modes, it had LZ4 alone.
pub fn compression_options() -> [&'static str; 3] {
    if has_option("fatbinary", "--compress-mode") {
        ["--compress-mode=size", "--compress-mode=speed", "--compress=false"]
    } else {
        ["--compress-all", "--compress-all", "--compress=false"]
    }
}

/// From GPU_BUILD_TEST_SEED, or 1.
pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        std::env::var("GPU_BUILD_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()),
    )
}

/// From GPU_BUILD_TEST_ROUNDS, or as many as CI has time for.
pub fn rounds(in_ci: usize) -> usize {
    std::env::var("GPU_BUILD_TEST_ROUNDS").map_or(in_ci, |rounds| rounds.parse().unwrap())
}
