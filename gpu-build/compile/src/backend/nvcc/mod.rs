//! Runs nvcc for one source, with the options of its module or library.

mod arguments;
mod steps;
mod trials;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use formats::dry_run::DryRun;
use formats::preprocessor::Verbose;
use model::digest::Digest;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::options::DebugInfo;
use model::plan::Dialect;
use model::target::{Arch, Target};
use services::cache::{Key, Reading};
use services::process::{self, Finished, is_shell_safe};
use services::scratch::Scratch;
use services::toolkit::host::HostCompiler;
use services::toolkit::{Toolkit, variables};
use services::trace::Trace;

use super::messages::{self, Said};
use super::reading::Run;
use crate::context::Services;
use crate::unit::Unit;
pub(crate) use arguments::code_options;
use arguments::{Arguments, as_operand};
pub(crate) use steps::Invocation;

#[derive(Clone)]
pub(crate) struct Nvcc<'a> {
    pub unit: Unit<'a>,
    pub dialect: Dialect,
    pub services: Services<'a>,
    toolkit: &'a Toolkit,
    host: HostCompiler,
    arguments: Arguments,
    /// Of all that nvcc's commands for preprocessed text depend on, besides the target and the seed.
    pub tools: Digest,
    /// Of all that a compile of the source depends on, besides its headers and the target.
    pub identity: Digest,
}

/// One run of nvcc.
pub(crate) struct Ran {
    started: SystemTime,
    pub finished: Finished,
    /// Those that its preprocessor searched.
    folders: Vec<PathBuf>,
    messages: String,
    trace: Option<Trace>,
}

impl<'a> Nvcc<'a> {
    pub fn new(
        unit: Unit<'a>,
        dialect: Dialect,
        host: HostCompiler,
        services: Services<'a>,
    ) -> Result<Self> {
        let options = unit.options;
        let toolkit = services.cuda()?;
        let arguments = Arguments::new(unit, &host, services)?;
        let tools = Key::new("nvcc")
            .with(&services.toolkit.identity_of(&host.program).here)
            .with(&toolkit.identity)
            .with(&(&toolkit.root, &host.program))
            .with(&arguments.host)
            .with(&arguments.options)
            .with(&code_options(options))
            .digest();
        let mut this =
            Self { unit, dialect, services, toolkit, host, arguments, tools, identity: tools };

        for (item, clashes) in options.macros.iter().zip(this.macros_that_clash()?) {
            if clashes {
                this.arguments.late_macros += &item.to_string();
            } else {
                this.arguments.add_macro(item);
            }
        }
        // Debug info has absolute paths.
        let root = (options.debug != DebugInfo::None).then_some(&services.env.root);
        this.identity = Key::new("nvcc")
            .with(&tools)
            .with(&this.arguments)
            .with(&this.language())
            .with(&root)
            .with(&options.opt_level)
            .with(&options.link)
            .with(&services.env.values_of(&variables::OF_HOST_COMPILER))
            .with(&unit.source.path)
            .with(&unit.source.content)
            .digest();
        Ok(this)
    }

    /// The value of `-x`.
    fn language(&self) -> &'static str {
        match self.dialect {
            Dialect::Cuda => "cu",
            Dialect::Cpp => "c++",
            Dialect::C => "c",
        }
    }

    /// With no options but the host compiler, and with its temporary files in `scratch`.
    fn bare_command(&self, scratch: &Scratch) -> Result<Command> {
        if !is_shell_safe(scratch.path()) {
            let problem = "nvcc cannot work in a folder with shell characters in its path. Set TMPDIR to a plain one";
            return Err(error::in_source(scratch.path(), problem));
        }
        let mut command = Command::new(&self.toolkit.nvcc);
        command.args(&self.arguments.host).envs(self.host.env.iter().cloned());
        for name in ["TMPDIR", "TEMP", "TMP"] {
            command.env(name, scratch.path());
        }
        // The list of searched folders is read from the host compiler's messages, in English.
        command.env("LC_ALL", "C");
        // The first two are already among the options, and nvcc would take an empty third as a name.
        for name in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"] {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// With the user's options, for input that has been preprocessed or compiled.
    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = self.bare_command(scratch)?;
        command.args(&self.arguments.seed).args(&self.arguments.options);
        Ok(command)
    }

    /// With the source as its input, between `head` and `tail`. The preprocessor lists the folders
    /// that it searches.
    pub fn command_on_source(&self, head: &str, tail: &str, scratch: &Scratch) -> Result<Command> {
        let mut command = self.bare_command(scratch)?;
        if cfg!(unix) && !tail.is_empty() {
            // The source will be a forced include, which gets a `./` that `__FILE__` would show.
            command.arg("-Xcompiler=-fmacro-prefix-map=./=");
        }
        command.args(self.arguments.for_preprocessor(self.dialect, scratch)?);
        if cfg!(unix) {
            command.arg("-Xcompiler=-Xpreprocessor,-v");
        }
        command.args(&self.arguments.seed).args(&self.arguments.options);
        let head = format!("{head}{}", self.arguments.late_macros);
        if !head.is_empty() {
            command.arg("-include").arg(scratch.write("head.h", head)?);
        }
        command.args(["-x", self.language()]);
        self.add_source(&mut command, tail, scratch)?;
        Ok(command)
    }

    /// The source is nvcc's input if it can be. Otherwise the input is a file of ours that includes it.
    fn add_source(&self, command: &mut Command, tail: &str, scratch: &Scratch) -> Result<()> {
        let source = &self.unit.source.path;
        let is_safe = is_shell_safe(source);
        if is_safe && tail.is_empty() {
            command.arg(as_operand(source));
            return Ok(());
        }
        // MSVC does not look for a forced include in the working folder.
        let text = if is_safe && cfg!(unix) {
            command.arg("-include").arg(as_operand(source));
            tail.to_owned()
        } else {
            self.include_line()? + tail
        };
        // The file's name is in symbols that must differ between the files of a program.
        command.arg(scratch.write(&format!("u{}.cu", self.unit.seed), text)?);
        Ok(())
    }

    fn include_line(&self) -> Result<String> {
        let source = &self.unit.source.path;
        let absolute = self.services.env.root.join(source);
        match absolute.to_str().filter(|text| !text.contains(['"', '\n', '\r'])) {
            Some(text) => Ok(format!("#include \"{text}\"\n")),
            None => Err(error::in_source(
                source,
                "C++ cannot include a path that has a double quote, a line break or invalid Unicode. Rename it",
            )),
        }
    }

    /// Runs a dry run or a trial, whether it succeeds or not.
    pub fn run(&self, command: &mut Command, scratch: &Scratch) -> Result<Ran> {
        Ok(self.ran(process::run(command)?, scratch))
    }

    /// As [`run`](Self::run), and keeps a trace. That goes to [`reading`](Self::reading) if the command
    /// is a preprocessor, and otherwise to [`add_hidden_inputs`](Self::add_hidden_inputs).
    pub fn run_traced(&self, command: &mut Command, scratch: &Scratch) -> Result<Ran> {
        let started = SystemTime::now();
        let (finished, trace) = self.services.tracer.run(command, scratch)?;
        Ok(Ran { started, trace, ..self.ran(finished, scratch) })
    }

    /// Tells the cache of the user's files that a compile read, other than the `known` ones.
    pub fn add_hidden_inputs(&self, ran: &Ran, known: &Inputs) {
        self.services.add_hidden_inputs(ran.trace.as_ref(), known, ran.started);
    }

    /// For one of nvcc's tools that has been run in another way.
    pub fn ran(&self, finished: Finished, scratch: &Scratch) -> Ran {
        let verbose = Verbose::read(&finished.stderr);
        let messages = messages::tidy(&verbose.messages, scratch.path(), &self.services.env.root);
        Ran {
            started: SystemTime::now(),
            finished,
            folders: verbose.folders,
            messages,
            trace: None,
        }
    }

    /// Of the host compiler and the toolkit, wherever they are.
    pub fn programs(&self) -> Digest {
        let variables = self.services.env.values_of(&variables::OF_HOST_COMPILER);
        let host = self.services.toolkit.identity_of(&self.host.program).anywhere;
        Key::new("programs").with(&host).with(&variables).with(&self.toolkit.identity).digest()
    }

    /// What `__FILE__` is in a file that line markers give this name. As for gcc, the last rename wins.
    pub fn file_macro(&self, file: &str) -> String {
        let mut renames = self.arguments.renames.iter().rev();
        let renamed =
            renames.find_map(|(folder, name)| Some(name.clone() + file.strip_prefix(folder)?));
        renamed.unwrap_or(file.to_owned())
    }

    /// Whether a header is the toolkit's own.
    pub fn is_toolkit_header(&self, path: &str) -> bool {
        [&self.toolkit.home, &self.toolkit.root].into_iter().any(|root| {
            let below = root.to_str().and_then(|root| path.strip_prefix(root));
            below.is_some_and(|below| {
                ["/bin/", "/include/", "/targets/"].iter().any(|folder| below.starts_with(folder))
            })
        })
    }

    /// Runs commands that a dry run showed, in this folder, as nvcc would have.
    pub fn run_shown(
        &self,
        steps: &DryRun,
        commands: &[String],
        folder: &Path,
        scratch: &Scratch,
    ) -> Result<Ran> {
        let mut shell = Command::new(if cfg!(windows) { "sh" } else { "/bin/sh" });
        shell.arg("-c").arg(commands.join(" && ")).current_dir(folder);
        shell.envs(steps.variables.iter().copied());
        shell.env("LC_ALL", "C").env("TMPDIR", scratch.path());
        self.run_traced(&mut shell, scratch)
    }

    /// The messages of a run that succeeded, or its error.
    pub fn check(&self, ran: &Ran, arch: Option<Arch>) -> Result<Said> {
        if ran.finished.status.success() {
            return Ok(Said::read(&ran.messages));
        }
        let output = messages::without_log(&ran.messages);
        Err(messages::failure(self.unit, arch.map(Target::Nvidia), "nvcc", &ran.finished, output))
    }

    /// The record of a run whose preprocessor wrote this text.
    pub fn reading(&self, ran: &Ran, text: &[u8]) -> Result<Reading> {
        let Ran { started, folders, trace, .. } = ran;
        let installed = &self.toolkit.own_folders();
        let run = Run { started: *started, text, folders, installed, trace: trace.as_ref() };
        run.record(self.unit, self.services.env)
    }
}

/// Asks for one kind of code, `sm`, `compute` or `lto`. The shorter `-arch=sm_90a` would also compile
/// for plain sm_90.
pub(crate) fn gencode(arch: Arch, kind: &str) -> String {
    format!("-gencode=arch=compute_{arch},code={kind}_{arch}")
}
