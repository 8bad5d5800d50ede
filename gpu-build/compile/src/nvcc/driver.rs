//! Makes and runs nvcc's commands for one source, with the options of its module or library.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use formats::command_line::sets_optimiser_level;
use formats::dry_run::DryRun;
use formats::preprocessor::Verbose;
use model::digest::Digest;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::options::DebugInfo;
use model::plan::Dialect;
use model::target::{Arch, Target};
use services::cache::{Key, Reading};
use services::files;
use services::process::{self, Finished, is_shell_safe};
use services::scratch::Scratch;
use services::toolkit::host::HostCompiler;
use services::toolkit::{Toolkit, variables};
use services::trace::Trace;

use super::arguments::{Arguments, as_operand};
use crate::backend::cuda::code_options;
use crate::backend::messages::{self, Diagnostics};
use crate::backend::reading::{PreprocessorRun, without_scratch};
use crate::context::Services;
use crate::unit::Unit;

/// Without it, debug info leaves out an unused parameter of more than 128 bytes.
pub(super) const KEEPS_PARAMETERS: &str = "-Xcicc=--no-opt-byval";
/// An empty input whose path is the same in every build.
pub(super) const NO_INPUT: &str = "/dev/null";

pub(crate) struct Nvcc<'a> {
    pub unit: Unit<'a>,
    pub dialect: Dialect,
    pub services: Services<'a>,
    pub toolkit: &'a Toolkit,
    pub(super) host: HostCompiler,
    pub(super) arguments: Arguments,
    /// A digest of all that nvcc's commands for preprocessed text depend on, besides the target and the seed.
    pub tools: Digest,
    /// A digest of all that a compile of the source depends on, besides its headers and the target.
    pub identity: Digest,
}

/// One run of nvcc.
pub(crate) struct NvccRun {
    started: SystemTime,
    pub finished: Finished,
    /// The folders that its preprocessor searched.
    folders: Vec<PathBuf>,
    messages: String,
    trace: Option<Trace>,
}

impl<'a> Nvcc<'a> {
    /// Its macros are added by `with_macros`.
    pub(super) fn without_macros(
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
        Ok(Self { unit, dialect, services, toolkit, host, arguments, tools, identity: tools })
    }

    /// `clashes` says, for each macro, whether it must be defined after nvcc's own header.
    pub(super) fn with_macros(mut self, clashes: &[bool]) -> Self {
        let Self { unit, services, .. } = self;
        let options = unit.options;
        for (index, item) in options.macros.iter().enumerate() {
            if clashes.get(index) == Some(&true) {
                self.arguments.late_macros += &item.to_string();
            } else {
                self.arguments.add_macro(item);
            }
        }
        // Debug info has absolute paths.
        let root = (options.debug != DebugInfo::None).then_some(&services.env.root);
        self.identity = Key::new("nvcc")
            .with(&self.tools)
            .with(&self.arguments)
            .with(&self.language())
            .with(&root)
            .with(&options.opt_level)
            .with(&options.link)
            .with(&services.env.values_of(&variables::OF_HOST_COMPILER))
            .with(&unit.seed)
            .with(&unit.source.path)
            .with(&unit.source.content)
            .digest();
        self
    }

    /// nvcc's options for the real code, beyond the user's flags.
    pub fn build_options(&self) -> Vec<String> {
        let options = self.unit.options;
        let mut arguments = code_options(options);
        // nvcc's own `-O` reaches only the host compiler.
        arguments.extend(options.opt_level.map(|level| format!("-Xcicc=-O{level}")));
        arguments
    }

    /// Takes the optimiser's level out of `NVVM_FLAGS`, since `-G` sets one and cicc refuses a second.
    pub fn drop_optimiser_level(&self, command: &mut Command) {
        if let Some(flags) = self.services.env.var("NVVM_FLAGS") {
            let kept = flags.split_whitespace().filter(|flag| !sets_optimiser_level(flag));
            command.env("NVVM_FLAGS", kept.collect::<Vec<_>>().join(" "));
        }
    }

    /// The value of `-x`.
    fn language(&self) -> &'static str {
        match self.dialect {
            Dialect::Cuda => "cu",
            Dialect::Cpp => "c++",
            Dialect::C => "c",
        }
    }

    /// Makes a command with no options but the host compiler, and with its temporary files in `scratch`.
    pub fn bare_command(&self, scratch: &Scratch) -> Result<Command> {
        if !process::suits_nvcc(scratch.path()) {
            let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
            let problem = format!(
                "nvcc cannot work in a folder with these characters in its path. Set {variable} to a plain one"
            );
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

    /// Makes a command with the user's options, for input that has been preprocessed or compiled.
    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = self.bare_command(scratch)?;
        command.args(&self.arguments.seed).args(&self.arguments.options);
        Ok(command)
    }

    /// Makes a command whose input is the source itself, if its path allows that. The preprocessor
    /// lists the folders that it searches.
    pub fn command_on_source(&self, head: &str, scratch: &Scratch) -> Result<Command> {
        let source = &self.unit.source.path;
        let mut command = self.command_with_head(head, None, scratch)?;
        if is_shell_safe(source) {
            command.arg(as_operand(source));
        } else {
            command.arg(self.write_input(&self.include_line()?, scratch)?);
        }
        Ok(command)
    }

    /// As [`command_on_source`](Self::command_on_source), with C++ after the source too. nvcc's input is
    /// then the file `empty`. Names with internal linkage are made from its path.
    pub fn command_around_source(
        &self,
        [head, tail]: [&str; 2],
        empty: &Path,
        scratch: &Scratch,
    ) -> Result<Command> {
        let source = &self.unit.source.path;
        // MSVC has no empty device, and does not look for a forced include in the working folder.
        if cfg!(windows) {
            let text = self.include_line()? + tail;
            let input = if empty.as_os_str() == NO_INPUT {
                self.write_input("", scratch)?
            } else {
                empty.into()
            };
            files::write(&input, text.as_bytes())?;
            let mut command = self.command_with_head(head, None, scratch)?;
            command.arg(input);
            return Ok(command);
        }
        // The source will be a forced include, which gets a `./` that `__FILE__` would show.
        let first = Some("-Xcompiler=-fmacro-prefix-map=./=");
        let mut command = self.command_with_head(head, first, scratch)?;
        let tail = if is_shell_safe(source) {
            command.arg("-include").arg(as_operand(source));
            tail.to_owned()
        } else {
            self.include_line()? + tail
        };
        let tail = self.write_input(&tail, scratch)?;
        command.arg("-include").arg(tail).arg(empty);
        Ok(command)
    }

    fn command_with_head(
        &self,
        head: &str,
        first: Option<&str>,
        scratch: &Scratch,
    ) -> Result<Command> {
        let mut command = self.bare_command(scratch)?;
        self.arguments.add_for_preprocessor(command.args(first), self.dialect, scratch)?;
        if cfg!(unix) {
            command.arg("-Xcompiler=-Xpreprocessor,-v");
        }
        command.args(&self.arguments.seed).args(&self.arguments.options);
        let head = format!("{head}{}", self.arguments.late_macros);
        if !head.is_empty() {
            command.arg("-include").arg(scratch.write("head.h", head)?);
        }
        command.args(["-x", self.language()]);
        Ok(command)
    }

    /// The file's name is in symbols that must differ between the files of a program.
    fn write_input(&self, text: &str, scratch: &Scratch) -> Result<PathBuf> {
        scratch.write(&format!("u{}.cu", self.unit.seed), text)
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
    pub fn run(&self, command: &mut Command, scratch: &Scratch) -> Result<NvccRun> {
        Ok(self.record(process::run(command)?, scratch))
    }

    /// As [`run`](Self::run), and keeps a trace. That goes to [`reading`](Self::reading) if the command
    /// is a preprocessor, and otherwise to [`add_hidden_inputs`](Self::add_hidden_inputs).
    pub fn run_traced(&self, command: &mut Command, scratch: &Scratch) -> Result<NvccRun> {
        let started = SystemTime::now();
        let (finished, trace) = self.services.tracer.run(command, scratch)?;
        Ok(NvccRun { started, trace, ..self.record(finished, scratch) })
    }

    /// Runs a command with `-E`, and gives the text. A run that fails may have written some.
    pub fn run_preprocessor(
        &self,
        command: &mut Command,
        scratch: &Scratch,
    ) -> Result<(Vec<u8>, NvccRun)> {
        const TEXT: &str = "text";
        // nvcc removes the output file of a run that fails. But on Windows, standard output has its messages.
        if cfg!(windows) {
            command.arg("-o").arg(scratch.path().join(TEXT));
        } else {
            command.stdout(scratch.create(TEXT)?);
        }
        let run = self.run_traced(command.arg("-E"), scratch)?;
        let text = match scratch.read(TEXT) {
            Err(_) if !run.finished.status.success() => Vec::new(),
            text => text?,
        };
        Ok((without_scratch(&text, scratch), run))
    }

    /// Tells the cache of the user's files that a compile read, other than the `known` ones.
    pub fn add_hidden_inputs(&self, run: &NvccRun, known: &Inputs) {
        self.services.add_hidden_inputs(run.trace.as_ref(), known, run.started);
    }

    /// Tidies the messages of nvcc, or of one of its tools.
    pub fn record(&self, finished: Finished, scratch: &Scratch) -> NvccRun {
        let verbose = Verbose::read(&finished.messages());
        let messages = messages::tidy(&verbose.messages, scratch.path(), &self.services.env.root);
        NvccRun {
            started: SystemTime::now(),
            finished,
            folders: verbose.folders,
            messages,
            trace: None,
        }
    }

    /// A digest of the host compiler and the toolkit, wherever they are.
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

    /// Runs commands that a dry run showed, in this folder, as nvcc would have. The plain route, and so
    /// Windows, never does.
    pub fn run_shown(
        &self,
        steps: &DryRun,
        commands: &[String],
        folder: &Path,
        scratch: &Scratch,
    ) -> Result<NvccRun> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(commands.join(" && ")).current_dir(folder);
        shell.envs(steps.variables.iter().copied());
        shell.env("LC_ALL", "C").env("TMPDIR", scratch.path());
        self.run_traced(&mut shell, scratch)
    }

    /// The messages of a run that succeeded, or its error.
    pub fn check(&self, run: &NvccRun, arch: Option<Arch>) -> Result<Diagnostics> {
        if run.finished.status.success() {
            return Ok(Diagnostics::read(&run.messages));
        }
        let output = messages::without_log(&run.messages);
        Err(messages::failure(self.unit, arch.map(Target::Nvidia), "nvcc", &run.finished, output))
    }

    /// Makes the cache's record of a run whose preprocessor read these files and wrote this text.
    pub fn reading(&self, run: &NvccRun, text: &[u8], files: BTreeSet<PathBuf>) -> Result<Reading> {
        let NvccRun { started, folders, trace, .. } = run;
        let installed = &self.toolkit.own_folders();
        let (started, trace) = (*started, trace.as_ref());
        PreprocessorRun { started, text, files, folders, installed, trace }
            .record(self.unit, self.services.env)
    }
}
