//! The services that every stage of one build uses.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use crate::cache::{Cache, Inputs, folder_of};
use crate::compile::diagnostics::Said;
use crate::env::{Env, Watch};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::jobs::{Cost, Jobs, lock};
use crate::progress::Progress;
use crate::report::{Stage, Step};
use crate::settings::Build;
use crate::target::Target;
use crate::toolkit::host::{self, HostCompiler};
use crate::toolkit::{self, Toolkit};

/// Beside such a job, giving memory back costs nothing.
const LONG_JOB: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Use,
    /// The result goes into a bundle, so nothing about this machine may shape it.
    Export,
}

pub(crate) struct Session {
    pub goal: Goal,
    pub started: SystemTime,
    pub env: Env,
    pub jobs: &'static Jobs,
    pub cache: Cache,
    /// The build's name: its Rust is `<name>.rs` in `out_dir`, and its images are in `<name>/`.
    pub name: String,
    pub out_dir: PathBuf,
    scratch: Scratch,
    explicit_toolkit: Option<PathBuf>,
    toolkit: OnceLock<Toolkit>,
    warnings: Mutex<Vec<String>>,
    steps: Mutex<Vec<Step>>,
    /// By module: which compiler ran, and why.
    notes: Mutex<HashMap<String, String>>,
    /// By module: what its flags asked the tools to say.
    logs: Mutex<HashMap<String, Vec<String>>>,
    /// By module, for an export: all that was read.
    inputs: Mutex<HashMap<String, Inputs>>,
    pub progress: Progress,
}

/// Which module and target a piece of work is for.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub module: &'a str,
    pub target: Option<&'a Target>,
}

/// Whether it can be part of a file name and of a linker's argument.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
}

impl Session {
    pub fn new(build: &Build, goal: Goal) -> Result<Self> {
        let env = Env::new()?;
        // The variable reaches the scripts of dependencies too, so it names the package.
        let is_asked_to_export = build.prebuilt.is_some()
            && env
                .var("GPU_BUILD_EXPORT")
                .is_some_and(|package| Some(package) == Env::from_cargo("CARGO_PKG_NAME"));
        let goal = if is_asked_to_export { Goal::Export } else { goal };
        let name = build.name.clone().unwrap_or("kernels".into());
        if !is_plain_name(&name) {
            return Err(Error::setting(
                format!("name({name:?})"),
                "use only letters, digits, `_` and `-`",
            ));
        }
        let out_dir = build.out_dir.as_ref().or(env.cargo_out_dir.as_ref()).ok_or_else(|| {
            Error::setting(
                "OUT_DIR",
                "it is not set, so this is not a build script. Call `out_dir`",
            )
        })?;
        let out_dir = env.root.join(out_dir).join("gpu-build");
        let own_scratch = out_dir.join(format!("{name}.scratch"));
        // What a killed build left.
        let _ = std::fs::remove_dir_all(&own_scratch);
        // nvcc hands its paths to a shell.
        let is_plain = crate::process::is_shell_safe(&own_scratch);
        let scratch = Scratch::new(&if is_plain { own_scratch } else { std::env::temp_dir() })?;
        let cache = Cache::open(&env, &out_dir)?;
        Ok(Self {
            goal,
            started: SystemTime::now(),
            env,
            jobs: Jobs::get()?,
            cache,
            name,
            out_dir,
            scratch,
            explicit_toolkit: build.toolkit.clone(),
            toolkit: OnceLock::new(),
            warnings: Mutex::default(),
            steps: Mutex::default(),
            notes: Mutex::default(),
            logs: Mutex::default(),
            inputs: Mutex::default(),
            progress: Progress::default(),
        })
    }

    /// Searched for on first use, so that a build which only embeds needs none.
    pub fn toolkit(&self) -> Result<&Toolkit> {
        if let Some(toolkit) = self.toolkit.get() {
            return Ok(toolkit);
        }
        let found =
            toolkit::find_with(&self.env, self.explicit_toolkit.as_deref(), Some(&self.cache))?;
        Ok(self.toolkit.get_or_init(|| found))
    }

    pub fn toolkit_if_used(&self) -> Option<&Toolkit> {
        self.toolkit.get()
    }

    /// The one for device code, which is preprocessed for the machine that builds.
    pub fn host_compiler(&self, explicit: Option<&Path>) -> Result<HostCompiler> {
        host::find(&self.env, self.toolkit()?, Some(&self.cache), explicit)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.scratch.path())
    }

    /// Does heavy work in a job slot and a scratch folder of its own, and times it.
    pub fn job<T>(
        &self,
        label: Label,
        stage: Stage,
        cost: Cost,
        work: impl FnOnce(&Scratch) -> Result<T>,
    ) -> Result<T> {
        let _slot = self.jobs.slot(cost);
        let started = Instant::now();
        let for_target = label.target.map(|target| format!(" for {target}")).unwrap_or_default();
        let _running = self.progress.start(format!("{}{for_target}: {stage}", label.module));
        let scratch = self.scratch()?;
        // Not every tool says that the disk is full.
        let result = work(&scratch)
            .map_err(|error| Error::all([error].into_iter().chain(scratch.check_room().err())));
        let (module, target) = (label.module.to_owned(), label.target.cloned());
        let step = Step { module, target, stage, time: started.elapsed() };
        if step.time >= LONG_JOB {
            crate::process::return_free_memory();
        }
        lock(&self.steps).push(step);
        result
    }

    pub fn note(&self, module: &str, note: String) {
        lock(&self.notes).insert(module.to_owned(), note);
    }

    pub fn take_note(&self, module: &str) -> Option<String> {
        lock(&self.notes).remove(module)
    }

    /// Shows a module's warnings, and keeps its log for the report.
    pub fn tell(&self, module: &str, said: &Said) {
        said.warnings.iter().for_each(|warning| self.warn(warning));
        let mut logs = lock(&self.logs);
        let log = logs.entry(module.to_owned()).or_default();
        for line in &said.log {
            // nvcc prints its variables on every run. Figures may repeat, for another kernel.
            if !(line.starts_with(crate::formats::dry_run::PREFIX) && log.contains(line)) {
                log.push(line.clone());
            }
        }
    }

    pub fn take_tool_log(&self, module: &str) -> Vec<String> {
        lock(&self.logs).remove(module).unwrap_or_default()
    }

    pub fn inputs_of(&self, module: &str) -> Inputs {
        lock(&self.inputs).get(module).cloned().unwrap_or_default()
    }

    pub fn watch(&self, module: &str, inputs: &Inputs) {
        if self.goal == Goal::Export {
            lock(&self.inputs).entry(module.to_owned()).or_default().extend(inputs.clone());
        }
        let env = &self.env;
        inputs.files().for_each(|path| env.watch_file(path));
        inputs.searched.iter().for_each(|folder| env.watch_folder(folder, Watch::Always));
        // Cargo cannot watch what does not exist, only the folder that would hold it.
        let missing = inputs.searched.iter().chain(&inputs.absent);
        let missing = missing.filter(|path| path.is_relative() && !path.exists());
        for folder in missing.map(|path| folder_of(path)).chain(inputs.own_folders()) {
            env.watch_folder(folder, Watch::UnlessRust);
        }
    }

    /// Shows a warning, unless the same one has been shown.
    pub fn warn(&self, message: impl Into<String>) {
        let (message, mut warnings) = (message.into(), lock(&self.warnings));
        if !warnings.contains(&message) {
            self.env.warn(&message);
            warnings.push(message);
        }
    }

    /// `OUT_DIR`, or what stands for it: ours is one folder in it.
    pub fn outer_out_dir(&self) -> &Path {
        self.out_dir.parent().unwrap_or(&self.out_dir)
    }

    /// The rest of a path that is in that folder.
    pub fn below_out_dir(&self, path: &Path) -> Option<PathBuf> {
        let outer = Some(self.outer_out_dir()).filter(|outer| !self.env.root.starts_with(outer))?;
        Some(self.env.root.join(path).strip_prefix(outer).ok()?.to_owned())
    }

    pub fn output(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.out_dir.join(relative)
    }

    pub fn take_log(&self) -> (Vec<String>, Vec<Step>) {
        (std::mem::take(&mut lock(&self.warnings)), std::mem::take(&mut lock(&self.steps)))
    }
}
