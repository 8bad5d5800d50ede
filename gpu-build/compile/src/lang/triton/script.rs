//! Runs `script.py`, which has Triton describe or compile some instances. That file documents its input and
//! output.

use std::path::{Path, PathBuf};
use std::process::Command;

use jzon::{JsonValue, object};
use model::digest::Blob;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::plan::ModulePlan;
use model::target::Target;
use services::cache::{Entry, Key};
use services::env::Env;
use services::jobs::{Cost, Job, Stage};
use services::scratch::Scratch;
use services::toolkit::Toolkit;
use services::trace::Trace;

use super::python::{self, OLDEST_TRITON, Python};
use crate::backend::messages;
use crate::context::Services;
use crate::unit::Unit;

/// The script comes first. The names are ones that no user's module has.
const MODULES: [(&str, &str); 5] = [
    ("gpu_build_script.py", include_str!("script.py")),
    ("gpu_build_instance.py", include_str!("gpu_build_instance.py")),
    ("gpu_build_machine.py", include_str!("gpu_build_machine.py")),
    ("gpu_build_reads.py", include_str!("gpu_build_reads.py")),
    ("gpu_build_unknown.py", include_str!("gpu_build_unknown.py")),
];
/// Triton's compiled library reads variables with these prefixes, and cannot say which.
const VARIABLE_PREFIXES: [&str; 6] = ["TRITON_", "MLIR_", "LLVM_", "DISABLE_", "NVPTX_", "AMDGCN_"];
/// These would make Triton give something other than the target's code, or store it elsewhere.
const UNWANTED_VARIABLES: [&str; 5] = [
    "TRITON_INTERPRET",
    "TRITON_OVERRIDE_ARCH",
    "TRITON_KERNEL_OVERRIDE",
    "TRITON_STORE_BINARY_ONLY",
    "TRITON_CACHE_MANAGER",
];
/// Triton takes a second or so for an instance, as nvcc does for a source of this many bytes.
const COST: Cost = Cost(64 << 14);

pub(super) struct Script<'a> {
    pub plan: &'a ModulePlan,
    pub services: Services<'a>,
    pub python: Python,
}

/// What the script is to do with the instances.
#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    /// Says what the instances are on each of these targets.
    Describe(&'a [&'a Target]),
    /// Runs Triton's front end alone, for each of these targets. The answer has `digests`: for each
    /// target, the digest of each instance's first IR.
    Translate(&'a [&'a Target]),
    Compile(&'a Target),
}

pub(super) struct Answer {
    pub json: JsonValue,
    /// The code of the instances, one after another.
    pub code: Blob,
    pub inputs: Inputs,
}

impl<'a> Script<'a> {
    pub fn new(plan: &'a ModulePlan, services: Services<'a>) -> Result<Self> {
        Ok(Self { plan, services, python: python::find(services.env, services.cache)? })
    }

    /// Compiles instances. The result is cached by `digests`, which [`Task::Translate`] gave with
    /// these `inputs`.
    pub fn compile(
        &self,
        target: &Target,
        instances: Vec<JsonValue>,
        digests: &[String],
        inputs: &Inputs,
    ) -> Result<(JsonValue, Blob)> {
        let cache = self.services.cache;
        // The user's code may change Triton's later stages too, so its files count as well.
        let files = Vec::from_iter(inputs.sources().map(|path| cache.digest_of(path)));
        let request = self.request(Task::Compile(target), instances.clone());
        let key = self.key(target)?.with(&request).with(&digests).with(&files);
        let entry = cache.checked(key, || {
            let Answer { json, code, .. } = self.run(Task::Compile(target), instances)?;
            let made_from = json["instances"].members().map(|one| one["digest"].to_string());
            let is_of_key = made_from.eq(digests.iter().cloned());
            Ok((Entry { facts: json["instances"].dump(), blob: code }, is_of_key))
        })?;
        Ok((self.parse(&entry.facts)?, entry.blob))
    }

    fn request(&self, task: Task, instances: Vec<JsonValue>) -> String {
        let Self { plan, services, .. } = *self;
        let text = |path: &Path| JsonValue::from(&*services.env.shorten(path).to_string_lossy());
        let fmad = plan.options.shared_with_ptxas.iter().rfind(|flag| flag.starts_with("--fmad="));
        let name = match task {
            Task::Describe(_) => "describe",
            Task::Translate(_) => "translate",
            Task::Compile(_) => "compile",
        };
        let request = object! {
            oldest: OLDEST_TRITON,
            task: name,
            source: text(&plan.source().path),
            folders: Vec::from_iter(plan.options.includes.iter().map(|folder| text(folder))),
            targets: Vec::from_iter(task.targets().iter().map(|target| target.to_string())),
            fuses_products: fmad.map(|flag| flag != "--fmad=false"),
            instances: instances,
        };
        request.dump()
    }

    fn key(&self, target: &Target) -> Result<Key> {
        let Services { env, cache, .. } = self.services;
        let mut names =
            Vec::from_iter(Env::names().iter().map(|name| name.to_string_lossy().into_owned()));
        names.retain(|name| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
        names.sort();
        let mut key = cache.with_own_code(self.python.identity.clone());
        for name in names.iter().map(String::as_str).chain(["PYTHONPATH", "PYTHONHOME"]) {
            key = key.with(&name).with(&env.var_os(name));
        }
        Ok(match target.nvidia() {
            Some(_) => key.with(&self.services.cuda()?.identity),
            None => key,
        })
    }

    /// Runs the script without the cache, since Python can read anything while it imports a file.
    pub fn run(&self, task: Task, instances: Vec<JsonValue>) -> Result<Answer> {
        let (target, stage) = match task {
            Task::Compile(target) => (Some(target.clone()), Stage::Compile),
            _ => (None, Stage::Reflect),
        };
        let unit = Unit::of_module(self.plan);
        let request = self.request(task, instances);
        let job = Job { cost: COST, ..unit.job(target.clone(), stage) };
        self.services.runner.run(job, |scratch| {
            let mut command = self.command(&request, task, scratch)?;
            let (finished, trace) = self.services.tracer.run(&mut command, scratch)?;
            if !finished.status.success() {
                let output = finished.stderr.trim().to_owned();
                return Err(messages::failure(unit, target.clone(), "Python", &finished, output));
            }
            let json = self.parse(&String::from_utf8_lossy(&scratch.read("answer.json")?))?;
            if let Some(version) = json["too_old"].as_str() {
                let program = &self.python.program;
                let tried = format!("{}: it has Triton {version}", program.display());
                return Err(python::missing(vec![tried], program));
            }
            let inputs = self.inputs(&json, trace.filter(|_| target.is_none()));
            // After an error, an edit to any of these may be the cure.
            self.services.env.watch_inputs(&inputs);
            if let Some(message) = json["error"].as_str() {
                let is_failing = |one: &&Target| json["target"] == one.to_string();
                let target = task.targets().into_iter().find(is_failing).cloned();
                let target = target.filter(|_| !matches!(task, Task::Describe(_)));
                let output = format!("{message}\n{}", finished.stderr);
                return Err(unit.refusal(target, output.trim().to_owned()));
            }
            Ok(Answer { json, code: scratch.read("code")?.into(), inputs })
        })
    }

    fn command(&self, request: &str, task: Task, scratch: &Scratch) -> Result<Command> {
        scratch.write("request.json", request)?;
        for (name, text) in MODULES {
            scratch.write(name, text)?;
        }
        let mut command = Command::new(&self.python.program);
        command.arg("-B").arg(scratch.path().join(MODULES[0].0));
        for name in UNWANTED_VARIABLES {
            command.env_remove(name);
        }
        command.env("TRITON_CACHE_DIR", scratch.path()).env("TMPDIR", scratch.path());
        if task.targets().iter().any(|target| target.nvidia().is_some()) {
            // Triton asks ptxas which version of PTX to write.
            let ptxas = &self.services.cuda()?.ptxas;
            command.env("TRITON_PTXAS_PATH", ptxas).env("TRITON_PTXAS_BLACKWELL_PATH", ptxas);
        }
        Ok(command)
    }

    /// Python itself reports what it reads. The trace adds what it looks for, and what libraries in C read.
    fn inputs(&self, answer: &JsonValue, trace: Option<Trace>) -> Inputs {
        let env = self.services.env;
        let texts = |name: &'static str| answer[name].members().filter_map(JsonValue::as_str);
        let paths = |name| texts(name).map(|path| env.shorten(path.as_ref())).collect();
        texts("settings").for_each(|name| env.watch_variable(name));
        let mut inputs = Inputs {
            own: paths("own_files"),
            system: paths("installed_files"),
            searched: paths("listed_folders"),
            absent: paths("absent_files"),
            variables: texts("variables").map(str::to_owned).collect(),
            ..Inputs::default()
        };
        if let Some(trace) = trace {
            let mut installed = Vec::from_iter(texts("installed_folders").map(PathBuf::from));
            let toolkit = self.services.toolkit.if_used();
            installed.extend(toolkit.map(Toolkit::own_folders).unwrap_or_default());
            let mut traced = trace.own_inputs(&installed, env);
            // An import lists a folder, and `absent_files` has the names that it looked for there.
            traced.searched.clear();
            traced.others.retain(|path| !inputs.own.contains(path));
            inputs.extend(traced);
        }
        inputs
    }

    fn parse(&self, text: &str) -> Result<JsonValue> {
        let path = &self.plan.source().path;
        jzon::parse(text).map_err(|cause| {
            error::in_source(path, format!("Python's answer is not JSON: {cause}"))
        })
    }
}

impl<'a> Task<'a> {
    fn targets(self) -> Vec<&'a Target> {
        match self {
            Self::Describe(targets) | Self::Translate(targets) => targets.to_vec(),
            Self::Compile(target) => vec![target],
        }
    }
}
