//! Runs compilers through sccache, which can share their results between machines.
//!
//! It only ever saves time. Whenever it fails, the compiler is run without it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use model::digest::Digest;
use model::error::Result;

use crate::env::Env;
use crate::process::{self, Finished};

/// sccache hashes this variable, and few of those that NVIDIA's tools read.
const EXTRA_KEY: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";

pub struct Wrapper<'a> {
    program: Option<PathBuf>,
    has_failed: AtomicBool,
    env: &'a Env,
}

impl<'a> Wrapper<'a> {
    /// `GPU_BUILD_WRAPPER`, or else Cargo's `RUSTC_WRAPPER` if that is sccache.
    pub fn new(env: &'a Env) -> Self {
        let is_sccache = |path: &PathBuf| path.file_stem().is_some_and(|stem| stem == "sccache");
        let program = match Env::unwatched("GPU_BUILD_WRAPPER") {
            Some(setting) if setting.eq_ignore_ascii_case("off") => None,
            Some(program) => Some(PathBuf::from(program)),
            None => Env::unwatched("RUSTC_WRAPPER").map(PathBuf::from).filter(is_sccache),
        };
        // Compilers run in other folders. A bare name is looked for on `PATH`.
        let anchored = |path: PathBuf| match path.components().count() {
            1 => path,
            _ => env.root.join(path),
        };
        Self { program: program.map(anchored), has_failed: AtomicBool::new(false), env }
    }

    /// If so, commands must not depend on the machine, or no other would find their results.
    pub fn is_set(&self) -> bool {
        self.program.is_some()
    }

    /// `tools` stands for what the result depends on beyond the command and its input. `is_whole`
    /// checks the files that a successful run must have left. `run_alone` runs the command without sccache.
    pub fn run(
        &self,
        command: &mut Command,
        tools: Digest,
        is_whole: &dyn Fn() -> bool,
        run_alone: &dyn Fn(&mut Command) -> Result<Finished>,
    ) -> Result<Finished> {
        let Some(program) = self.working_program() else { return run_alone(command) };
        let reason = match process::run(&mut wrapped(program, command, tools)) {
            Ok(finished) if finished.status.success() && is_whole() => return Ok(finished),
            Ok(finished) if finished.status.success() => "its output is damaged".to_owned(),
            Ok(finished) => match finished.stderr.lines().find(|line| !line.trim().is_empty()) {
                Some(line) => line.to_owned(),
                None => finished.status.to_string(),
            },
            Err(error) => error.to_string(),
        };
        // If this fails too, the fault is the source's.
        let finished = run_alone(command)?;
        if finished.status.success() && !self.has_failed.swap(true, Ordering::Relaxed) {
            self.env.announce(&format!(
                "{} failed, so the kernels are compiled without it: {reason}",
                program.display()
            ));
        }
        Ok(finished)
    }

    /// Runs a command that may fail although sccache works. `None` unless it ran there and succeeded.
    pub fn try_run(&self, command: &Command, tools: Digest) -> Option<Finished> {
        let finished = process::run(&mut wrapped(self.working_program()?, command, tools)).ok()?;
        finished.status.success().then_some(finished)
    }

    fn working_program(&self) -> Option<&Path> {
        self.program.as_deref().filter(|_| !self.has_failed.load(Ordering::Relaxed))
    }
}

fn wrapped(wrapper: &Path, command: &Command, tools: Digest) -> Command {
    let mut wrapped = Command::new(wrapper);
    wrapped.arg(command.get_program()).args(command.get_args());
    if let Some(folder) = command.get_current_dir() {
        wrapped.current_dir(folder);
    }
    // sccache may start its server now, which outlives any folder of ours.
    for (name, value) in command.get_envs().filter(|(name, _)| *name != "TMPDIR") {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    let mut extra_key = Env::unwatched(EXTRA_KEY).unwrap_or_default();
    extra_key.push(tools.to_string());
    wrapped.env(EXTRA_KEY, extra_key);
    wrapped
}
