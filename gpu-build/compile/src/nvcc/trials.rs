//! Questions that nvcc answers without the source: by a dry run, or by compiling an empty file.

use std::ffi::OsString;
use std::process::Command;

use formats::dry_run::{self, DryRun};
use model::error::{self, Error, Result, Verdict, gather};
use model::macros::Macro;
use model::plan::Dialect;
use model::target::Arch;
use services::cache::Key;
use services::jobs::Stage;
use services::scratch::Scratch;
use services::toolkit::host::{self, HostCompiler};

use super::arguments::gencode;
use super::driver::Nvcc;
use crate::context::Services;
use crate::unit::Unit;

/// Each runs at most once for a target. A module needs no more of them than cicc and ptxas.
const KNOWN_STEPS: [&str; 4] = ["cudafe++", "cicc", "ptxas", "fatbinary"];

impl<'a> Nvcc<'a> {
    pub fn new(
        unit: Unit<'a>,
        dialect: Dialect,
        host: HostCompiler,
        services: Services<'a>,
    ) -> Result<Self> {
        let nvcc = Self::without_macros(unit, dialect, host, services)?;
        let clashes = nvcc.known_clashes().unwrap_or_default();
        Ok(nvcc.with_macros(&clashes))
    }

    /// Looks for a macro that breaks the header which nvcc reads before every source, as `T=float` breaks its
    /// templates. If this finds one for the first time, the next `Nvcc` defines it after that header, and
    /// the work that gave this error is worth doing again.
    pub fn finds_clash_behind(&self, error: &Error) -> bool {
        let macros: Vec<_> = self.unit.options.macros.iter().collect();
        if !error.is_refusal() || macros.is_empty() || !self.arguments.late_macros.is_empty() {
            return false;
        }
        let Ok(bare) =
            Self::without_macros(self.unit, self.dialect, self.host.clone(), self.services)
        else {
            return false;
        };
        let find = || {
            if !is_refused(bare.try_macros(&macros))? {
                return Ok(Vec::new());
            }
            // If the macros are not the cause, there is nothing to remember.
            bare.try_macros(&[])?;
            gather(
                self.services
                    .runner
                    .jobs
                    .map(&macros, &|item| is_refused(bare.try_macros(&[*item]))),
            )
        };
        if self.dialect == Dialect::Cuda
            && self.known_clashes().is_none()
            && let Ok(clashes) = find()
        {
            self.services.cache.put(&self.key_of_clashes(), &clashes);
        }
        self.known_clashes().is_some_and(|clashes| clashes.contains(&true))
    }

    fn key_of_clashes(&self) -> Key {
        Key::new("clashing macros").with(&self.tools).with(&self.unit.options.macros)
    }

    /// Says of each macro whether it clashes, if a build has had to find that out.
    fn known_clashes(&self) -> Option<Vec<bool>> {
        (self.dialect == Dialect::Cuda).then(|| self.services.cache.get(&self.key_of_clashes()))?
    }

    /// Gives a hint if nvcc refuses even an empty source, with the user's options and without them.
    /// Then the fault is neither the source's nor a flag's.
    pub fn host_fault(&self) -> Option<String> {
        let refuses = |kind: &str, command: &dyn Fn(&Scratch) -> Result<Command>| {
            let key = Key::new(kind).with(&self.tools);
            let result = self.services.cache.derived(key, || self.try_empty_source(command));
            result.is_err_and(|error| error.is_refusal())
        };
        let is_unfit = refuses("fit host", &|scratch| self.bare_command(scratch))
            && refuses("fit host with options", &|scratch| self.command(scratch));
        is_unfit.then(|| {
            format!(
                "the host compiler {} or its C library does not work with CUDA {}. Install g++, or name a C++ compiler that does in CUDAHOSTCXX, such as an older g++",
                host::describe(&self.host.program),
                self.toolkit.release
            )
        })
    }

    /// Whether this release has an option that nvcc does not document.
    pub fn accepts(&self, option: &str) -> bool {
        let command = |scratch: &Scratch| {
            let mut command = self.bare_command(scratch)?;
            command.arg(option);
            Ok(command)
        };
        let key = Key::new("accepts").with(&self.tools).with(&option);
        self.services
            .cache
            .derived(key, || is_refused(self.try_empty_source(&command)))
            .is_ok_and(|is_refused| !is_refused)
    }

    /// Names a step that this release always runs, and that is not known here.
    ///
    /// # Errors
    /// If the user's flags add a step. Even whole nvcc leaves its code out of PTX and cubins.
    pub fn unknown_step(&self, arch: Arch) -> Result<Option<String>> {
        let key = Key::new("unknown step").with(&self.tools).with(&arch);
        self.services.cache.derived(key, || {
            let mut with_flags = self.unknown_steps(arch, &self.arguments.options)?;
            if with_flags.is_empty() || with_flags.len() <= self.unknown_steps(arch, &[])?.len() {
                return Ok(with_flags.pop());
            }
            let problem = format!(
                "with these flags nvcc also runs `{}`, whose code a module would lack. Remove the flag that \
                 adds it, or make the source part of a `library`",
                with_flags[0]
            );
            Err(error::in_source(&self.unit.source.path, problem))
        })
    }

    /// nvcc shows all its steps only where it makes an object of a source.
    fn unknown_steps(&self, arch: Arch, options: &[OsString]) -> Result<Vec<String>> {
        let scratch = self.services.runner.scratch()?;
        let mut command = self.bare_command(&scratch)?;
        command.args(options).args(["--dryrun", "-c", &gencode(arch, "sm"), "unit.cu"]);
        let output = self.run(&mut command, &scratch)?.finished.messages();
        let run = DryRun::read(&output);
        let mut known = Vec::from_iter(run.preprocessors());
        known.extend(KNOWN_STEPS.iter().filter_map(|tool| run.command_of(tool)));
        // The last compiles the host's code.
        known.extend(run.commands.last());
        let unknown = run.commands.iter().filter(|line| !known.contains(line));
        Ok(unknown
            .map(|line| dry_run::words(line).into_iter().next().unwrap_or(line.to_string()))
            .collect())
    }

    fn try_macros(&self, macros: &[Macro]) -> Result<()> {
        let mut arguments = self.arguments.clone();
        for item in macros {
            arguments.add_macro(*item);
        }
        self.try_empty_source(&|scratch| {
            let mut command = self.command(scratch)?;
            arguments.add_for_preprocessor(&mut command, Dialect::Cuda, scratch)?;
            Ok(command)
        })
    }

    fn try_empty_source(&self, command: &dyn Fn(&Scratch) -> Result<Command>) -> Result<()> {
        self.services.runner.run(self.unit.job(None, Stage::Preprocess), |scratch| {
            let mut command = command(scratch)?;
            command.args(["-ptx", "-Wno-deprecated-gpu-targets"]);
            command.arg(scratch.write("empty.cu", "")?);
            command.arg("-o").arg(scratch.path().join("empty.ptx"));
            self.check(&self.run(&mut command, scratch)?, None)?;
            Ok(())
        })
    }
}

/// A breakdown is no answer, and stays an error.
fn is_refused(trial: Result<()>) -> Result<bool> {
    match trial {
        Ok(()) => Ok(false),
        Err(error) if error.is_refusal() => Ok(true),
        Err(error) => Err(error),
    }
}
