//! Runs `script.py`, which has Triton describe or compile some instances. That file documents its input and
//! output.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use jzon::{JsonValue, object};
use model::digest::{Blob, Digest};
use model::error::{self, Result};
use model::inputs::Inputs;
use model::plan::ModulePlan;
use model::target::Target;
use services::cache::{Entry, Key, Reading};
use services::env::Env;
use services::jobs::{Cost, Job, Stage};
use services::process;
use services::scratch::Scratch;

use super::python::{self, OLDEST_TRITON, Python};
use crate::backend::messages;
use crate::context::Services;
use crate::route::variables::{self, Computed};
use crate::unit::Unit;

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
    python: Python,
}

pub(super) struct Answer {
    pub json: JsonValue,
    /// The code of the instances, one after another.
    pub code: Blob,
    pub inputs: Inputs,
}

impl<'a> Script<'a> {
    pub fn new(plan: &'a ModulePlan, services: Services<'a>) -> Result<Self> {
        Ok(Self { plan, services, python: python::find(services.env)? })
    }

    /// Without a target, it only describes the instances.
    pub fn run(&self, target: Option<&Target>, instances: Vec<JsonValue>) -> Result<Answer> {
        let Self { plan, services, .. } = *self;
        let text = |path: &Path| JsonValue::from(&*services.env.shorten(path).to_string_lossy());
        let fmad = plan.options.shared_with_ptxas.iter().rfind(|flag| flag.starts_with("--fmad="));
        let request = object! {
            oldest: OLDEST_TRITON,
            source: text(&plan.source().path),
            folders: Vec::from_iter(plan.options.includes.iter().map(|folder| text(folder))),
            target: target.map(Target::to_string),
            fuses_products: fmad.map(|flag| flag != "--fmad=false"),
            instances: instances,
        };
        let request = request.dump();
        let key = self.key(target)?.with(&request);
        let (entry, inputs) = variables::tracked(key, services, &|| {
            let stage = if target.is_some() { Stage::Compile } else { Stage::Reflect };
            let job = Job { cost: COST, ..Unit::of_module(plan).job(target.cloned(), stage) };
            services.runner.run(job, |scratch| self.compute(&request, target, scratch))
        })?;
        Ok(Answer { json: self.parse(&entry.facts)?, code: entry.blob, inputs })
    }

    fn key(&self, target: Option<&Target>) -> Result<Key> {
        let Services { env, cache, .. } = self.services;
        let mut names =
            Vec::from_iter(Env::names().iter().map(|name| name.to_string_lossy().into_owned()));
        names.retain(|name| VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
        names.sort();
        // PTX has the absolute paths of its sources.
        let mut key = cache.with_own_code(self.python.identity.clone()).with(&env.root);
        for name in names.iter().map(String::as_str).chain(["PYTHONPATH", "PYTHONHOME"]) {
            key = key.with(&name).with(&env.var_os(name));
        }
        Ok(match target.and_then(Target::nvidia) {
            Some(_) => key.with(&self.services.cuda()?.identity),
            None => key,
        })
    }

    fn compute(
        &self,
        request: &str,
        target: Option<&Target>,
        scratch: &Scratch,
    ) -> Result<Computed<String>> {
        let unit = Unit::of_module(self.plan);
        let started = SystemTime::now();
        let finished = process::run(&mut self.command(request, target, scratch)?)?;
        if !finished.status.success() {
            let output = finished.stderr.trim().to_owned();
            return Err(messages::failure(unit, target.cloned(), "Python", &finished, output));
        }
        let text = String::from_utf8_lossy(&scratch.read("answer.json")?).into_owned();
        let answer = self.parse(&text)?;
        if let Some(version) = answer["too_old"].as_str() {
            let program = &self.python.program;
            return Err(python::missing(
                vec![format!("{}: it has Triton {version}", program.display())],
                program,
            ));
        }
        let inputs = self.inputs(&answer);
        if let Some(message) = answer["error"].as_str() {
            // An edit to any of these may be the cure.
            self.services.env.watch_inputs(&inputs);
            return Err(unit.refusal(
                target.cloned(),
                format!("{message}\n{}", finished.stderr).trim().to_owned(),
            ));
        }
        let reading = Reading { inputs, text: Digest(0), started, is_repeatable: true };
        let variables = answer["variables"].members().map(JsonValue::to_string).collect();
        Ok((Entry::new(text, scratch.read("code")?), reading, variables))
    }

    fn command(
        &self,
        request: &str,
        target: Option<&Target>,
        scratch: &Scratch,
    ) -> Result<Command> {
        scratch.write("request.json", request)?;
        let mut command = Command::new(&self.python.program);
        command.arg("-B").arg(scratch.write("gpu_build_script.py", include_str!("script.py"))?);
        for name in UNWANTED_VARIABLES {
            command.env_remove(name);
        }
        command.env("TRITON_CACHE_DIR", scratch.path()).env("TMPDIR", scratch.path());
        if target.and_then(Target::nvidia).is_some() {
            // Triton asks ptxas which version of PTX to write.
            let ptxas = &self.services.cuda()?.ptxas;
            command.env("TRITON_PTXAS_PATH", ptxas).env("TRITON_PTXAS_BLACKWELL_PATH", ptxas);
        }
        Ok(command)
    }

    fn inputs(&self, answer: &JsonValue) -> Inputs {
        let env = self.services.env;
        let paths = |name: &str| {
            answer[name]
                .members()
                .filter_map(JsonValue::as_str)
                .map(|path| env.shorten(path.as_ref()))
                .collect()
        };
        let searched =
            self.plan.options.includes.iter().map(|folder| env.shorten(folder)).collect();
        Inputs {
            own: paths("own_files"),
            system: paths("installed_files"),
            searched,
            ..Inputs::default()
        }
    }

    fn parse(&self, text: &str) -> Result<JsonValue> {
        let path = &self.plan.source().path;
        jzon::parse(text).map_err(|cause| {
            error::in_source(path, format!("Python's answer is not JSON: {cause}"))
        })
    }
}
