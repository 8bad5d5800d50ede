//! Runs Cargo on a crate of kernels, and rustc on the small crates that are generated beside it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use model::digest::Digest;
use model::error::{self, Error, Result};
use model::plan::Source;
use model::rust_crate::RustCrate;
use services::cache::Key;
use services::env::Env;
use services::files;
use services::jobs::{Cost, Job, Stage};
use services::process::{self, Finished};
use services::scratch::Scratch;
use services::trace::Trace;

use super::super::cargo::{self, CHECKS};
use super::artifacts::Artifacts;
use crate::backend::messages;
use crate::context::Services;

/// rustc's own optimiser copies barriers into branches, and LLVM's would optimise for the host. The
/// mangling gives generic functions names that show their arguments.
const DEVICE_FLAGS: [&str; 6] = [
    "--cfg=gpu_device",
    "-Copt-level=0",
    "-Cno-prepopulate-passes",
    "-Csymbol-mangling-version=v0",
    "-Cpanic=abort",
    "-Ccodegen-units=1",
];

/// Laid over the host's profile. With `lto`, libraries hold bitcode and no machine code.
const PROFILE: [&str; 4] = ["lto=true", "debug=false", "incremental=false", "codegen-units=1"];

const CACHE_TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55\n";

/// Cargo takes seconds where other compilers take tenths, so it starts first.
const COST: Cost = Cost(u64::MAX / 2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Device,
    /// The crate as the host's program has it. It is only checked, for the layout of its types.
    Host,
}

pub(super) struct Compiler<'a> {
    pub rust_crate: &'a RustCrate,
    pub services: Services<'a>,
    source: &'a Source,
    owner: &'a str,
}

impl<'a> Compiler<'a> {
    /// `source` is a crate's, and `owner` is the name of its module.
    pub fn new(source: &'a Source, owner: &'a str, services: Services<'a>) -> Self {
        let rust_crate =
            source.rust_crate.as_deref().expect("only a crate is given to this language");
        Self { rust_crate, services, source, owner }
    }

    pub fn refusal(&self, output: String) -> Error {
        error::refusal(&self.source.path, Vec::new(), output)
    }

    pub fn layout_error(&self, problem: String) -> Error {
        error::layout(&self.source.path, problem)
    }

    pub fn job<T>(&self, stage: Stage, work: impl Fn(&Scratch) -> Result<T>) -> Result<T> {
        self.services.runner.run(Job { owner: self.owner, target: None, stage, cost: COST }, work)
    }

    /// Modules share Cargo's target folder. It is taken before any slot, which another holder may need.
    pub fn take_turn(&self) -> Option<std::fs::File> {
        files::lock_folder(&self.target_folder())
    }

    /// Adds all that decides what is made of Cargo's libraries.
    pub fn add_to(&self, key: Key, artifacts: &Artifacts) -> Result<Key> {
        let RustCrate { packages, in_host, .. } = self.rust_crate;
        let mut key = key.with(&self.ask("--version")?).with(&self.flags(Side::Device));
        key = key.with(&artifacts.checks);
        for (index, package) in packages.iter().enumerate() {
            key = key.with(&(&package.name, &package.crate_name));
            for dependency in &package.dependencies {
                key = key.with(&(&dependency.name, dependency.package));
            }
            for file in artifacts.files_of(index) {
                key = key.with(&Digest::of(&files::read(&file)?));
            }
        }
        for dependency in in_host {
            key = key.with(&(&dependency.name, dependency.package));
        }
        Ok(key)
    }

    /// The settings that make the host's profile serve for this side.
    fn profile_settings(&self, side: Side) -> Vec<String> {
        let RustCrate { packages, profile, .. } = self.rust_crate;
        let mut settings = Vec::from_iter(PROFILE.map(str::to_owned));
        // Cargo leaves out a check's option where the level of optimisation implies it. So the level
        // that Cargo assumes must be the one that rustc ends up with.
        // The sides share a folder, and so the macros. With two levels, neither replaces the other's crates.
        let level = if side == Side::Device { 0 } else { 1 };
        settings.push(format!("opt-level={level}"));
        for package in packages.iter().filter(|package| package.is_linked) {
            let name = &package.name;
            settings.push(format!("package.{name}.opt-level={level}"));
            // gpu-device is to a kernel what the standard library is to a program.
            if side == Side::Device && package.is_ours() {
                settings.extend(CHECKS.map(|check| format!("package.{name}.{check}=false")));
            }
        }
        settings.iter().map(|setting| format!("--config=profile.{profile}.{setting}")).collect()
    }

    fn triple(&self, side: Side) -> String {
        match side {
            Side::Device => self.services.env.host_triple(),
            Side::Host => self.services.env.target_triple(),
        }
    }

    /// The host's own build shows the warnings. Of the user's flags, a GPU gets `--cfg` and the checks.
    fn flags(&self, side: Side) -> Vec<String> {
        let encoded = Env::from_cargo("CARGO_ENCODED_RUSTFLAGS");
        let given = Vec::from_iter(encoded.iter().flat_map(|all| all.split('\x1f')));
        let mut flags = vec!["--cap-lints=allow".to_owned()];
        if side == Side::Host {
            flags.extend(given.into_iter().map(str::to_owned));
            return flags;
        }
        flags.extend(DEVICE_FLAGS.map(str::to_owned));
        // A warning about local memory needs the lines too.
        flags.push("-Cdebuginfo=line-tables-only".to_owned());
        for (index, flag) in given.iter().enumerate() {
            let follows_cfg = index > 0 && given[index - 1] == "--cfg";
            let cfg = flag.strip_prefix("--cfg=").or(follows_cfg.then_some(flag));
            flags.extend(cfg.map(|cfg| format!("--cfg={cfg}")));
            let follows_codegen = index > 0 && ["-C", "--codegen"].contains(&given[index - 1]);
            let joined = flag.strip_prefix("-C").or(flag.strip_prefix("--codegen="));
            let option = joined.or(follows_codegen.then_some(flag)).unwrap_or_default();
            if CHECKS.iter().any(|check| option.replace('_', "-").starts_with(check)) {
                flags.push(format!("-C{option}"));
            }
        }
        flags
    }

    /// With these, a path in a message starts at the workspace or at a package's own folder.
    fn remappings(&self) -> Vec<String> {
        let RustCrate { packages, workspace, .. } = self.rust_crate;
        let mut folders = BTreeSet::from([&**workspace]);
        for package in packages {
            if !package.is_local || !package.folder.starts_with(workspace) {
                folders.extend(package.folder.parent());
            }
        }
        // The last that fits is used, and a folder sorts after those that hold it.
        folders.iter().map(|folder| format!("--remap-path-prefix={}=", folder.display())).collect()
    }

    /// Other flags would make Cargo build all the crates again, so each set has a folder.
    pub fn target_folder(&self) -> PathBuf {
        let digest = Digest::of_value(&(self.flags(Side::Device), self.remappings()));
        self.services.out_dir.path.join(format!("cargo-{digest:.8}.d"))
    }

    /// Runs Cargo. Each run adds its trace to `traces`, even if it fails.
    pub fn build(&self, side: Side, traces: &mut Vec<Trace>) -> Result<Artifacts> {
        let artifacts = self.run_cargo(side, traces)?;
        if artifacts.discard_stale(self.rust_crate)? {
            let rebuilt = self.run_cargo(side, traces)?;
            rebuilt.discard_stale(self.rust_crate)?;
            return Ok(rebuilt);
        }
        Ok(artifacts)
    }

    /// Makes Cargo compile the user's own packages again, and run their scripts.
    pub fn clean(&self) -> Result<()> {
        if !self.target_folder().join(self.triple(Side::Device)).is_dir() {
            return Ok(());
        }
        // Cargo marks a target folder only if it makes it, and newer ones clean no other.
        files::write(&self.target_folder().join("CACHEDIR.TAG"), CACHE_TAG)?;
        let mut command = self.cargo("clean", Side::Device);
        for package in self.rust_crate.packages.iter().filter(|one| one.is_local && one.is_users) {
            command.arg(format!("--package={}", package.name));
        }
        let finished = process::run(&mut command)?;
        match finished.status.success() {
            true => Ok(()),
            false => Err(self.failure("Cargo", &finished, finished.stderr.trim().to_owned())),
        }
    }

    fn cargo(&self, subcommand: &str, side: Side) -> Command {
        let RustCrate { cargo_arguments, working_folder, profile, .. } = self.rust_crate;
        let folder = self.target_folder();
        let mut command = cargo::cargo(subcommand, working_folder, cargo_arguments);
        command.args(["--offline", "--profile", profile]).args(self.profile_settings(side));
        // With a target, the flags do not reach macros and build scripts.
        command.args(["--target", &self.triple(side), "--target-dir"]).arg(&folder);
        let build_folder = toml::Value::from(&*folder.to_string_lossy());
        command.arg(format!("--config=build.build-dir={build_folder}"));
        let flags = [self.flags(side), self.remappings()].concat().join("\x1f");
        command.env("CARGO_ENCODED_RUSTFLAGS", flags).env("CARGO_INCREMENTAL", "0");
        command
    }

    fn run_cargo(&self, side: Side, traces: &mut Vec<Trace>) -> Result<Artifacts> {
        let (subcommand, features) = match side {
            Side::Device => ("build", "--features=device"),
            Side::Host => ("check", "--features=host"),
        };
        let stage = if side == Side::Device { Stage::Compile } else { Stage::Reflect };
        let (finished, trace) = self.job(stage, |scratch| {
            let mut command = self.cargo(subcommand, side);
            command.args([features, "--message-format=json-render-diagnostics"]);
            let _slots = self.services.runner.share_with_cargo(self.owner, &mut command);
            self.services.tracer.run(&mut command, scratch)
        })?;
        traces.extend(trace);
        if !finished.status.success() {
            // No list of the files that were read is left, and an edit to any may be the cure.
            for package in self.rust_crate.packages.iter().filter(|package| package.is_local) {
                self.services.env.watch_folder(&package.folder);
            }
            return Err(self.failure("Cargo", &finished, finished.stderr.trim().to_owned()));
        }
        let for_target = self.target_folder().join(self.triple(side));
        let artifacts = Artifacts::read(&finished.stdout, self.rust_crate, &for_target);
        if !artifacts.libraries.contains_key(&0) {
            return Err(self.refusal(
                "Cargo did not say where its library is. Run `cargo update gpu-build`".into(),
            ));
        }
        Ok(artifacts)
    }

    pub fn failure(&self, tool: &str, finished: &Finished, output: String) -> Error {
        match messages::abnormal_end(tool, finished) {
            Some(hint) => error::breakdown(&self.source.path, Vec::new(), output, hint),
            None => self.refusal(output),
        }
    }

    /// rustc for a generated library, whose code can use the packages with these names and indices.
    pub fn rustc(
        &self,
        side: Side,
        file: &Path,
        artifacts: &Artifacts,
        externs: &[(&str, usize)],
    ) -> Command {
        let mut command = cargo::rustc(&self.rust_crate.working_folder);
        command.arg(file).args(["--crate-type=rlib", "--edition=2024", "--error-format=json"]);
        command.args(["--target", &self.triple(side)]).args(&artifacts.checks);
        command.args(self.flags(side)).args(self.remappings());
        command.arg(format!("--remap-path-prefix={}=", model::paths::folder_of(file).display()));
        for folder in &artifacts.folders {
            command.arg("-L").arg(format!("dependency={}", folder.display()));
        }
        for (name, package) in externs {
            for file in artifacts.files_of(*package) {
                command.arg(format!("--extern={name}={}", file.display()));
            }
        }
        command
    }

    /// The rlib of `core` and the others, all of which have bitcode too.
    pub fn standard_library(&self) -> Result<(PathBuf, Vec<PathBuf>)> {
        let folder = PathBuf::from(self.ask("--print=target-libdir")?);
        let mut rlibs = Vec::from_iter(files::entries(&folder).iter().map(std::fs::DirEntry::path));
        rlibs.retain(|path| model::paths::extension(path) == "rlib");
        rlibs.sort();
        let is_core = |path: &PathBuf| {
            path.file_name().unwrap_or_default().to_string_lossy().starts_with("libcore-")
        };
        let Some(core) = rlibs.iter().position(is_core) else {
            let cure = "Install Rust's standard library for this machine.";
            let tried = vec![folder.display().to_string()];
            return Err(error::not_found("Rust's `core`", tried, cure));
        };
        Ok((rlibs.remove(core), rlibs))
    }

    pub fn sysroot(&self) -> Result<PathBuf> {
        self.ask("--print=sysroot").map(PathBuf::from)
    }

    fn ask(&self, question: &str) -> Result<String> {
        let finished = process::run(cargo::rustc(&self.rust_crate.working_folder).arg(question))?;
        if !finished.status.success() {
            return Err(self.failure("rustc", &finished, finished.stderr.clone()));
        }
        Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned())
    }
}

/// One of rustc's errors.
pub(super) struct Diagnostic {
    /// As rustc would have printed it.
    pub text: String,
    /// The lines that it is about in the generated file, from 0.
    pub lines: Vec<usize>,
}

/// The errors of a run of [`Compiler::rustc`] on the file with this name.
pub(super) fn diagnostics(finished: &Finished, file_name: &str) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for message in finished.stderr.lines().filter_map(|line| jzon::parse(line).ok()) {
        if message["level"] != "error" || message["spans"].is_empty() {
            continue;
        }
        let spans = message["spans"].members().filter(|span| span["file_name"] == file_name);
        all.push(Diagnostic {
            text: message["rendered"].as_str().unwrap_or_default().trim_end().to_owned(),
            lines: spans.filter_map(|span| span["line_start"].as_usize()?.checked_sub(1)).collect(),
        });
    }
    all
}

/// Renders all the messages of such a run as text.
pub(super) fn rendered(finished: &Finished) -> String {
    let render = |line: &str| match jzon::parse(line) {
        Ok(message) => message["rendered"].as_str().unwrap_or_default().to_owned(),
        Err(_) => format!("{line}\n"),
    };
    finished.stderr.lines().map(render).collect::<String>().trim().to_owned()
}
