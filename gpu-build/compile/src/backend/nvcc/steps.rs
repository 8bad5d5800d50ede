//! The commands that nvcc would run to make a cubin of preprocessed text, from its dry run.
//!
//! gpu-build runs them itself, so that each is cached, shared and divided on its own.

use std::path::PathBuf;
use std::process::Command;

use formats::command_line::sets_optimiser_level;
use formats::dry_run::{self, DryRun};
use model::codec;
use model::error::{self, Result};
use model::target::Arch;
use services::cache::Key;
use services::env::executable;
use services::scratch::Scratch;

use super::arguments::seed_arguments;
use super::{Nvcc, code_options, gencode};
use crate::unit::Seed;

/// Each runs at most once for a target. A module needs no more of them than cicc and ptxas.
const KNOWN_STEPS: [&str; 4] = ["cudafe++", "cicc", "ptxas", "fatbinary"];

/// One of nvcc's tools, as nvcc would start it.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

struct Steps {
    cicc: Invocation,
    ptxas_options: Vec<String>,
}

codec!(struct Invocation { program, arguments, variables });
codec!(struct Steps { cicc, ptxas_options });

impl Invocation {
    /// `None` if its program is nowhere.
    pub fn read(line: &str, run: &DryRun) -> Option<Self> {
        let mut arguments = dry_run::words(line);
        let name = arguments.drain(..1.min(arguments.len())).next()?;
        let path = run.variable("PATH").unwrap_or_default();
        let mut places = vec![PathBuf::from(&name)];
        // Newer releases find cicc by this variable, and not on `PATH`.
        if let Some(folder) = run.variable("CICC_PATH").filter(|_| name.contains("CICC_PATH")) {
            places.push(executable(folder.as_ref(), "cicc"));
        }
        let name = name.trim_end_matches(".exe");
        places.extend(std::env::split_paths(path).map(|folder| executable(&folder, name)));
        let program = places.into_iter().find(|place| place.is_absolute() && place.is_file())?;

        let mut variables = Vec::new();
        for (name, value) in &run.variables {
            // These two repeat what the process had, which differs from one build to the next.
            if !matches!(*name, "PATH" | "LD_LIBRARY_PATH") {
                variables.push(((*name).to_owned(), (*value).to_owned()));
            }
        }
        Some(Self { program, arguments, variables })
    }

    pub fn is(&self, tool: &str) -> bool {
        self.program.file_name().is_some_and(|name| name == tool)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned()).env("LC_ALL", "C");
        command
    }

    /// Gives another value to each option of this name.
    pub fn set(&mut self, option: &str, value: &str) {
        for index in 1..self.arguments.len() {
            if self.arguments[index - 1] == option {
                self.arguments[index] = value.to_owned();
            }
        }
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        let index = self.arguments.iter().rposition(|argument| argument == option)?;
        Some(self.arguments.get(index + 1)?)
    }
}

impl Nvcc<'_> {
    /// It reads `unit.cup` in its working folder, and writes `unit.ptx` and other files there.
    /// `options` are nvcc's, beyond the user's.
    pub fn cicc(&self, arch: Arch, options: &[String]) -> Result<Invocation> {
        let mut cicc = self.steps(arch, options)?.cicc;
        let [stand_in, seed] = [Seed::STAND_IN, self.unit.seed].map(|seed| seed.to_string());
        for argument in &mut cicc.arguments {
            *argument = argument.replace(&stand_in, &seed);
        }
        // Names with internal linkage are made from these.
        cicc.set("--orig_src_path_name", &seed);
        cicc.set("--orig_src_file_name", "unit.cu");
        Ok(cicc)
    }

    /// nvcc's options for the real code.
    pub fn build_options(&self) -> Vec<String> {
        let options = self.unit.options;
        let mut arguments = code_options(options);
        arguments.extend(options.opt_level.map(|level| format!("-Xcicc=-O{level}")));
        arguments
    }

    /// What nvcc would give ptxas for these flags and variables.
    pub fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>> {
        let mut options = self.steps(arch, &self.build_options())?.ptxas_options;
        // Whether the code is linked is decided where ptxas is run.
        options.retain(|option| option != "--compile-only");
        Ok(options)
    }

    fn steps(&self, arch: Arch, options: &[String]) -> Result<Steps> {
        let key = Key::new("steps").with(&self.tools).with(&arch).with(&options);
        self.services.cache.derived(key, || {
            let scratch = self.services.runner.scratch()?;
            let mut command = self.bare_command(&scratch)?;
            command.args(seed_arguments(Seed::STAND_IN, self.toolkit));
            command.args(&self.arguments.options).args(options);
            command.args(["--dryrun", "--keep", "-cubin", &gencode(arch, "sm"), "unit.cup"]);
            // `-G` sets the optimiser's level, and cicc refuses a second one.
            if let Some(flags) = self.services.env.var("NVVM_FLAGS")
                && options != self.build_options()
            {
                let kept = flags.split_whitespace().filter(|flag| !sets_optimiser_level(flag));
                command.env("NVVM_FLAGS", kept.collect::<Vec<_>>().join(" "));
            }
            let ran = self.run(&mut command, &scratch)?;
            self.check(&ran, Some(arch))?;

            let run = DryRun::read(&ran.finished.stderr);
            let cicc = run.command_of("cicc").and_then(|line| Invocation::read(line, &run));
            let Some((cicc, ptxas_options)) = cicc.zip(run.ptxas_options()) else {
                let problem = "`nvcc --dryrun` shows no run of cicc and ptxas. Remove the flag that chooses another kind of output";
                return Err(error::in_source(&self.unit.source.path, problem));
            };
            self.refuse_unknown_steps(arch, &scratch)?;
            Ok(Steps { cicc, ptxas_options })
        })
    }

    /// Some flags add steps, and nvcc shows them all only where it makes an object of a source.
    fn refuse_unknown_steps(&self, arch: Arch, scratch: &Scratch) -> Result<()> {
        let mut command = self.bare_command(scratch)?;
        command.args(&self.arguments.options).args([
            "--dryrun",
            "-c",
            &gencode(arch, "sm"),
            "unit.cu",
        ]);
        let ran = self.run(&mut command, scratch)?;
        let run = DryRun::read(&ran.finished.stderr);
        let mut known = Vec::from_iter(run.preprocessors());
        known.extend(KNOWN_STEPS.iter().filter_map(|tool| run.command_of(tool)));
        // The last compiles the host's code.
        known.extend(run.commands.last());
        let Some(unknown) = run.commands.iter().find(|line| !known.contains(line)) else {
            return Ok(());
        };
        let problem = format!(
            "with these flags nvcc also runs `{}`, whose code a module would lack. Remove the flag that \
             adds it, such as `--enable-tile`, or make the source part of a `library`",
            dry_run::words(unknown).first().map_or(*unknown, String::as_str)
        );
        Err(error::in_source(&self.unit.source.path, problem))
    }
}
