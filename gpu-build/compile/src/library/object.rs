//! One object file of a library, which holds host code and a fatbin. It is made in stages where that is
//! possible, and otherwise by one run of nvcc.

use std::process::Command;
use std::sync::{Mutex, OnceLock};

use formats::dry_run::DryRun;
use model::error::{self, Error, Result, Verdict};
use model::inputs::Inputs;
use model::library::Declarations;
use model::options::Link;
use model::plan::Dialect;
use model::target::{Arch, Code, Target};
use services::cache::{Entry, Key, Reading};
use services::jobs::Stage;
use services::process::is_safe_to_forward;
use services::scratch::Scratch;
use services::{files, lock};

use super::arguments::{self, OUTPUT};
use super::declarations::{self, Progress};
use super::staged::{self, Staged};
use crate::backend::messages::{self, Said};
use crate::backend::nvcc::{Nvcc, Ran, gencode};
use crate::backend::reading::without_scratch;

/// One source of a library.
pub(super) struct Object<'a> {
    nvcc: Nvcc<'a>,
    options: Vec<String>,
    targets: Vec<(Arch, Code)>,
    /// `None` inside if nvcc must run whole.
    staged: OnceLock<Option<Staged>>,
    /// What the source would read now, once the cache has had to ask.
    reread: OnceLock<Option<Reading>>,
    /// The declarations from a compile in this build, which had done most of the work for them.
    described: Mutex<Option<(Declarations, Reading)>>,
}

impl<'a> Object<'a> {
    pub fn new(nvcc: Nvcc<'a>, targets: Vec<(Arch, Code)>) -> Result<Self> {
        let options = arguments::options(&nvcc)?;
        Ok(Self {
            nvcc,
            options,
            targets,
            staged: OnceLock::new(),
            reread: OnceLock::new(),
            described: Mutex::default(),
        })
    }

    /// Its object file, and the files that were read. `library` is for messages.
    pub fn build(&self, library: &str) -> Result<(Entry<Said>, Inputs)> {
        let targets = &self.targets;
        let compile = || match self.compile_in_stages() {
            Ok(Some(compiled)) => Ok(compiled),
            Err(error) if !error.is_refusal() => Err(error),
            // nvcc words a refusal best.
            _ => self.compile(targets).map_err(|error| self.explain(error, targets, library)),
        };
        self.nvcc.services.cache.tracked(self.key("object"), &|| self.reread(), &compile)
    }

    /// The functions that it defines, and the files that were read.
    pub fn declarations(&self) -> Result<(Declarations, Inputs)> {
        let Nvcc { unit, services, .. } = self.nvcc;
        declarations::check_host(&self.nvcc)?;
        let describe_alone = |scratch: &Scratch| {
            let reading = self.preprocess_in(&self.targets, scratch)?;
            Ok((self.describe(Progress::Preprocessed, &reading, scratch)?, reading))
        };
        let compute = || {
            let described = lock(&self.described).take();
            let (declarations, reading) = if let Some(described) = described {
                described
            } else if let Some(staged) = self.staged(Stage::Preprocess) {
                (staged.declarations(&self.nvcc)?, staged.reading.clone())
            } else {
                services.runner.run(unit.job(None, Stage::Reflect), describe_alone)?
            };
            Ok((Entry::new(declarations, Vec::new()), reading))
        };
        let key = self.key("declarations");
        let (entry, inputs) = services.cache.tracked(key, &|| self.reread(), &compute)?;
        Ok((entry.facts, inputs))
    }

    fn key(&self, kind: &str) -> Key {
        let key = self.nvcc.services.cache.with_own_code(Key::new(kind));
        key.with(&self.nvcc.identity).with(&self.options).with(&self.targets)
    }

    /// The stage is what the report calls the preprocessor's runs. If one fails, nvcc's will too.
    fn staged(&self, stage: Stage) -> Option<&Staged> {
        let preprocess = || {
            let scratch = self.nvcc.services.runner.scratch()?;
            let dry = self.dry_run(&self.targets, &scratch)?;
            Staged::new(&self.nvcc, &DryRun::read(&dry.finished.stderr), &scratch, stage)
        };
        let is_possible = staged::is_possible(&self.nvcc);
        self.staged.get_or_init(|| is_possible.then(preprocess)?.ok()?).as_ref()
    }

    fn compile_in_stages(&self) -> Result<Option<(Entry<Said>, Reading)>> {
        let Some(staged) = self.staged(Stage::Preprocess) else { return Ok(None) };
        let (object, declared) = staged.object(&self.nvcc)?;
        // A failure is met again and reported when the declarations are asked for.
        *lock(&self.described) = declared.ok().map(|declared| (declared, staged.reading.clone()));
        Ok(Some((object, staged.reading.clone())))
    }

    fn reread(&self) -> Option<Reading> {
        if let Some(staged) = self.staged(Stage::Check) {
            return Some(staged.reading.clone());
        }
        self.reread.get_or_init(|| self.preprocess(&self.targets, Stage::Check).ok()).clone()
    }

    fn describe(
        &self,
        done: Progress,
        reading: &Reading,
        scratch: &Scratch,
    ) -> Result<Declarations> {
        let dry = self.dry_run(&self.targets, scratch)?;
        let steps = DryRun::read(&dry.finished.stderr);
        declarations::describe(&self.nvcc, &steps, done, &reading.inputs, scratch)
    }

    fn dry_run(&self, targets: &[(Arch, Code)], scratch: &Scratch) -> Result<Ran> {
        let mut command = self.command(targets, scratch)?;
        arguments::write_into(scratch, command.args(["-c", "--dryrun"]));
        self.nvcc.run(&mut command, scratch)
    }

    fn is_cuda(&self) -> bool {
        self.nvcc.dialect == Dialect::Cuda
    }

    fn command(&self, targets: &[(Arch, Code)], scratch: &Scratch) -> Result<Command> {
        let mut command = self.nvcc.command_on_source("", "", scratch)?;
        command.args(&self.options);
        if self.nvcc.unit.options.link == Link::Optimised {
            command.args(targets.iter().map(|(arch, _)| gencode(*arch, "lto")));
        } else {
            command.args(arguments::gencodes(targets));
        }
        Ok(command)
    }

    fn compile(&self, targets: &[(Arch, Code)]) -> Result<(Entry<Said>, Reading)> {
        let Nvcc { unit, services, .. } = self.nvcc;
        // nvcc gives plain C++ to the host compiler in one step, which keeps no preprocessed text.
        let reading =
            if self.is_cuda() { None } else { Some(self.preprocess(targets, Stage::Preprocess)?) };
        services.runner.run(unit.job(None, Stage::Compile), |scratch| {
            // nvcc can use one thread for each target. It then sends each one's output to a file in the
            // scratch folder, whose path it does not quote for the shell.
            let is_plain = |path: &str| is_safe_to_forward(path) && !path.contains(' ');
            let can_use_threads = self.is_cuda() && scratch.path().to_str().is_some_and(is_plain);
            let wanted_slots = if can_use_threads { targets.len() - 1 } else { 0 };
            let more_slots = services.runner.idle_slots(unit.owner, wanted_slots);

            let mut command = self.command(targets, scratch)?;
            command.arg("-c").arg(format!("--threads={}", more_slots.threads()));
            arguments::write_into(scratch, &mut command);
            let ran = self.nvcc.run_traced(&mut command, scratch)?;
            let said = self.nvcc.check(&ran, None)?;
            let reading = match reading {
                Some(reading) => reading,
                None => self.reading_of_kept(&ran, scratch)?,
            };
            self.nvcc.add_hidden_inputs(&ran, &reading.inputs);
            let entry = Entry::new(said, scratch.read_code(OUTPUT)?);
            drop(more_slots);
            // A failure is met again and reported when the declarations are asked for.
            if targets == self.targets && declarations::check_host(&self.nvcc).is_ok() {
                let declared = self.describe(Progress::Compiled, &reading, scratch);
                *lock(&self.described) = declared.ok().map(|declared| (declared, reading.clone()));
            }
            Ok((entry, reading))
        })
    }

    /// What a compile would read now.
    fn preprocess(&self, targets: &[(Arch, Code)], stage: Stage) -> Result<Reading> {
        let job = self.nvcc.unit.job(None, stage);
        self.nvcc.services.runner.run(job, |scratch| self.preprocess_in(targets, scratch))
    }

    fn preprocess_in(&self, targets: &[(Arch, Code)], scratch: &Scratch) -> Result<Reading> {
        if self.is_cuda() {
            self.preprocess_cuda(targets, scratch)
        } else {
            self.preprocess_cpp(scratch)
        }
    }

    fn preprocess_cpp(&self, scratch: &Scratch) -> Result<Reading> {
        let ran = self.nvcc.run_traced(self.command(&[], scratch)?.arg("-E"), scratch)?;
        self.nvcc.check(&ran, None)?;
        self.nvcc.reading(&ran, &without_scratch(&ran.finished.stdout, scratch))
    }

    /// `nvcc -E` has no host pass and takes one target, so nvcc's own commands are run. Should they
    /// give other text than they do under nvcc, the object is only compiled again.
    fn preprocess_cuda(&self, targets: &[(Arch, Code)], scratch: &Scratch) -> Result<Reading> {
        let dry = self.dry_run(targets, scratch)?;
        let steps = DryRun::read(&dry.finished.stderr);
        let commands: Vec<_> = steps.preprocessors().map(str::to_owned).collect();
        let ran = self.nvcc.run_shown(&steps, &commands, &self.nvcc.services.env.root, scratch)?;
        self.nvcc.check(&ran, None)?;
        self.reading_of_kept(&ran, scratch)
    }

    /// From the preprocessor's output for the host and for every target.
    fn reading_of_kept(&self, ran: &Ran, scratch: &Scratch) -> Result<Reading> {
        let mut kept: Vec<_> =
            files::entries(scratch.path()).iter().map(|entry| entry.path()).collect();
        kept.retain(|path| path.extension().is_some_and(|extension| extension == "ii"));
        kept.sort();
        let mut text = Vec::new();
        for path in kept {
            text.extend(without_scratch(&files::read(&path)?, scratch));
        }
        self.nvcc.reading(ran, &text)
    }

    /// nvcc compiles all targets in one run, and does not say which of them it refused. So each is
    /// tried alone.
    fn explain(&self, error: Error, targets: &[(Arch, Code)], library: &str) -> Error {
        let Nvcc { unit, services, .. } = self.nvcc;
        let Some(output) = error.refusal_output() else { return error };
        if let Some(fault) = self.nvcc.host_fault() {
            return error.with_hint(fault);
        }
        if !self.is_cuda() {
            return error;
        }
        let compiles =
            |target: &(Arch, Code)| targets.len() > 1 && self.compile(&[*target]).is_ok();
        let mut working = Vec::new();
        let mut failing = Vec::new();
        for (&(arch, _), works) in targets.iter().zip(services.runner.jobs.map(targets, &compiles))
        {
            if works {
                working.push(arch);
            } else {
                failing.push(Target::Nvidia(arch).to_string());
            }
        }
        if failing.is_empty() {
            return error;
        }
        let path = &unit.source.path;
        let call = |setter: &str| format!(".library({library:?}, |l| l.file({path:?}).{setter})");
        error::refusal(path, failing, output.to_owned())
            .with_hint_from(&|output| messages::target_hint(unit.targets, output, &working, &call))
    }
}
