//! Runs nvcc for the object files of a library, which hold host code and a fatbin.

use std::process::Command;

use super::nvcc::{Nvcc, Ran, code_options};
use crate::cache::{Blob, Entry, Key, Reading};
use crate::compile::reading::without_scratch;
use crate::compile::{diagnostics, fatbinary_options, link, nvidia_targets};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::files::{self, Scratch};
use crate::formats::dry_run::DryRun;
use crate::plan::{Code, DebugInfo, Language, Link, ModulePlan};
use crate::process::is_safe_to_forward;
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Arch, Target};
use crate::toolkit::host::HostCompiler;

const OUTPUT: &str = "output.o";

/// One source's object, for all its targets.
pub(crate) fn compile(plan: &ModulePlan, host: &HostCompiler, session: &Session) -> Result<Blob> {
    let object =
        Object { nvcc: Nvcc::new(plan, host.clone(), session)?, options: options(plan, session)? };
    let targets = nvidia_targets(plan);
    let key = Key::new("object").with(&(object.nvcc.identity, &object.options, &targets));
    let compile = || object.compile(&targets).map_err(|error| object.explain(error, &targets));
    let (entry, inputs) =
        session.cache.tracked(key, || object.preprocess(&targets, Stage::Check).ok(), compile)?;
    session.watch(&plan.name, &inputs);
    session.tell(&plan.name, &entry.facts);
    Ok(entry.blob)
}

struct Object<'a> {
    nvcc: Nvcc<'a>,
    options: Vec<String>,
}

impl Object<'_> {
    fn is_cuda(&self) -> bool {
        self.nvcc.plan.source.language == Language::Cuda
    }

    fn command(&self, targets: &[(Arch, Code)], scratch: &Scratch) -> Result<Command> {
        let is_for_lto = self.nvcc.plan.options.link == Link::Optimised;
        let mut command = self.nvcc.command_on_source("", "", scratch)?;
        command.args(&self.options).args(gencodes(targets, is_for_lto));
        Ok(command)
    }

    fn compile(&self, targets: &[(Arch, Code)]) -> Result<(Entry<diagnostics::Said>, Reading)> {
        let Nvcc { plan, session, .. } = self.nvcc;
        // nvcc gives plain C++ to the host compiler in one step, which keeps no preprocessed text.
        let reading =
            if self.is_cuda() { None } else { Some(self.preprocess(targets, Stage::Preprocess)?) };
        session.job(plan.label(None), Stage::Compile, plan.cost(), |scratch| {
            let mut command = self.command(targets, scratch)?;
            // One thread for each target.
            let more_slots =
                session.jobs.idle_slots(if self.is_cuda() { targets.len() - 1 } else { 0 });
            command.arg("-c").arg(format!("--threads={}", 1 + more_slots.len()));
            let ran = self.nvcc.run(keep_in(scratch, &mut command), scratch)?;
            let said = self.nvcc.check(&ran, None)?;
            let reading = reading.map_or_else(|| self.reading_of_kept(&ran, scratch), Ok)?;
            Ok((Entry::new(said, scratch.read_code(OUTPUT)?), reading))
        })
    }

    /// What a compile would read now.
    fn preprocess(&self, targets: &[(Arch, Code)], stage: Stage) -> Result<Reading> {
        let Nvcc { plan, session, .. } = self.nvcc;
        session.job(plan.label(None), stage, plan.cost(), |scratch| {
            if !self.is_cuda() {
                let ran = self.nvcc.run(self.command(&[], scratch)?.arg("-E"), scratch)?;
                self.nvcc.check(&ran, None)?;
                return self.nvcc.reading(&ran, &without_scratch(&ran.finished.stdout, scratch));
            }
            // `nvcc -E` has no host pass and takes one target, so nvcc's own commands are run. Should
            // they give other text than they do under nvcc, the object is only compiled again.
            let mut command = self.command(targets, scratch)?;
            let dry = self.nvcc.run(keep_in(scratch, command.args(["-c", "--dryrun"])), scratch)?;
            let steps = DryRun::read(&dry.finished.stderr);
            let commands: Vec<_> = steps.preprocessors().collect();
            let ran = self.nvcc.run_shown(&steps, &commands, &session.env.root, scratch)?;
            self.nvcc.check(&ran, None)?;
            self.reading_of_kept(&ran, scratch)
        })
    }

    /// From the preprocessor's output for the host and for every target.
    fn reading_of_kept(&self, ran: &Ran, scratch: &Scratch) -> Result<Reading> {
        let entries = scratch.path().read_dir().map_err(Error::io("read", scratch.path()))?;
        let mut kept: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        kept.retain(|path| path.extension().is_some_and(|extension| extension == "ii"));
        kept.sort();
        let mut text = Vec::new();
        for path in kept {
            text.extend(without_scratch(&files::read(&path)?, scratch));
        }
        self.nvcc.reading(ran, &text)
    }

    /// nvcc compiles all targets in one run, and does not say which of them it refused.
    fn explain(&self, error: Error, targets: &[(Arch, Code)]) -> Error {
        let Nvcc { plan, session, .. } = self.nvcc;
        if !error.is_refusal() {
            return error;
        }
        if let Some(fault) = self.nvcc.host_fault() {
            return error.with_hint(&|_| Some(fault.clone()));
        }
        let Error::Compile { path, output, .. } = &error else { return error };
        if !self.is_cuda() {
            return error;
        }
        let compiles =
            |target: &(Arch, Code)| targets.len() > 1 && self.compile(&[*target]).is_ok();
        let mut working = Vec::new();
        let mut failing = Vec::new();
        for (&(arch, _), works) in targets.iter().zip(session.jobs.map(targets, compiles)) {
            if works {
                working.push(arch);
            } else {
                failing.push(Target::Nvidia(arch).to_string());
            }
        }
        if failing.is_empty() {
            return error;
        }
        let name = plan.name.strip_prefix("lib").unwrap_or(&plan.name);
        let call = |setter: &str| format!(".library({name:?}, |l| l.file({path:?}).{setter})");
        let hint = diagnostics::target_hint(plan, output, &working, call);
        Error::Compile { path: path.clone(), targets: failing, output: output.clone(), hint }
    }
}

/// The object that links and registers the relocatable device code of these. `plan` is any file's.
pub(crate) fn device_link(
    plan: &ModulePlan,
    objects: &[Blob],
    host: &HostCompiler,
    session: &Session,
) -> Result<Blob> {
    let nvcc = Nvcc::new(plan, host.clone(), session)?;
    let mut options = options(plan, session)?;
    options.extend(gencodes(&nvidia_targets(plan), false));
    let toolkit = session.toolkit()?;
    let runtime = toolkit.device_runtime()?;
    let key = Key::new("device link").with_stamp(&runtime).with_stamp(&toolkit.program("nvlink")?);
    let key = key.with(&(nvcc.identity, &options, objects, session.env.var_os("LIBRARY_PATH")));
    let entry = session.cache.pure(key, || {
        session.job(plan.label(None), Stage::Link, plan.cost(), |scratch| {
            let mut command = nvcc.command(scratch)?;
            // The wheels' nvcc does not know where its own libraries are.
            scratch.copy(&runtime)?;
            command.args(&options).args(["-dlink", "-L."]);
            command.args((plan.options.link == Link::Optimised).then_some("-dlto"));
            for (index, object) in objects.iter().enumerate() {
                let name = format!("input{index}.o");
                scratch.write(&name, &**object)?;
                command.arg(name);
            }
            keep_in(scratch, &mut command).current_dir(scratch.path());
            let ran = if plan.options.link == Link::Optimised && cfg!(unix) {
                run_with_own_libnvvm(&nvcc, &mut command, scratch)?
            } else {
                nvcc.run(&mut command, scratch)?
            };
            nvcc.check(&ran, None)?;
            Ok(Entry::new((), scratch.read_code(OUTPUT)?))
        })
    })?;
    Ok(entry.blob)
}

/// nvcc tells nvlink to look for libNVVM in a folder that NVIDIA's wheels do not have, and no option
/// overrides that. So its commands are run with another folder.
fn run_with_own_libnvvm(nvcc: &Nvcc, command: &mut Command, scratch: &Scratch) -> Result<Ran> {
    link::nvvm_folder(&link::libnvvm(nvcc.session.toolkit()?)?, scratch, nvcc.session)?;
    let dry = nvcc.run(command.arg("--dryrun"), scratch)?;
    nvcc.check(&dry, None)?;
    let steps = DryRun::read(&dry.finished.stderr);
    let with_own_folder = |line: &&str| {
        let (before, rest) = line.split_once(" -nvvmpath=\"")?;
        Some(format!("{before} -nvvmpath=nvvm{}", rest.split_once('"')?.1))
    };
    let commands: Vec<_> = steps
        .commands
        .iter()
        .map(|line| with_own_folder(line).unwrap_or(line.to_string()))
        .collect();
    let commands: Vec<_> = commands.iter().map(String::as_str).collect();
    nvcc.run_shown(&steps, &commands, scratch.path(), scratch)
}

/// Kept intermediates have fixed names, and objects record those.
fn keep_in<'a>(scratch: &Scratch, command: &'a mut Command) -> &'a mut Command {
    command.args(["--keep", "--keep-dir"]).arg(scratch.path());
    command.arg("-o").arg(scratch.path().join(OUTPUT))
}

fn gencodes(targets: &[(Arch, Code)], is_for_lto: bool) -> Vec<String> {
    let mut arguments = Vec::new();
    for (arch, code) in targets {
        let kinds: &[_] = match code {
            _ if is_for_lto => &["lto"],
            Code::Real => &["sm"],
            Code::Virtual => &["compute"],
            Code::Both => &["sm", "compute"],
        };
        arguments.extend(
            kinds.iter().map(|kind| format!("-gencode=arch=compute_{arch},code={kind}_{arch}")),
        );
    }
    arguments
}

/// Those that nvcc needs for an object, beyond the module's own and its targets.
fn options(plan: &ModulePlan, session: &Session) -> Result<Vec<String>> {
    let options = &plan.options;
    let mut args = vec!["-Xcudafe".into(), format!("--orig_src_path_name={}", plan.seed)];
    let is_level = |flag: &String| flag.starts_with("--optimize") || flag.starts_with("-O");
    if options.opt_level.is_none() && !options.flags.iter().any(is_level) {
        args.push("-O3".into());
    }
    if let Some(level) = options.opt_level.filter(|_| options.debug != DebugInfo::Full) {
        args.extend(["-Xcicc".into(), format!("-O{level}"), format!("-Xptxas=-O{level}")]);
    }
    args.extend(code_options(plan));
    let has_static_crt =
        Env::from_cargo("CARGO_CFG_TARGET_FEATURE").is_some_and(|list| list.contains("crt-static"));
    let for_host = match (session.env.target_triple().ends_with("msvc"), has_static_crt) {
        (true, true) => "/MT",
        (true, false) => "/MD",
        (false, _) => "-fPIC",
    };
    args.push(format!("-Xcompiler={for_host}"));
    let mut for_fatbinary = fatbinary_options(plan, session.toolkit()?);
    // nvcc gives fatbinary `-64` itself, and the tool refuses it twice.
    for_fatbinary.retain(|option| option != "-64");
    for (tool, list) in
        [("fatbin", &for_fatbinary), ("ptxas", &options.ptxas), ("nvlink", &options.nvlink)]
    {
        for option in list {
            if !is_safe_to_forward(option) {
                return Err(Error::setting(
                    format!("the {tool} option {option:?}"),
                    "nvcc would hand its special characters to a shell. Remove them",
                ));
            }
            args.push(format!("-X{tool}={option}"));
        }
    }
    Ok(args)
}
