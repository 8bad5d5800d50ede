//! Runs nvcc for one source, with its module's options.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use super::arguments::{Arguments, as_operand};
use crate::cache::{Digest, Key, Reading};
use crate::compile::diagnostics;
use crate::compile::reading::Run;
use crate::error::{Error, Result, gather};
use crate::files::Scratch;
use crate::formats::dry_run::DryRun;
use crate::formats::preprocessor::Verbose;
use crate::plan::{DebugInfo, Language, Macro, ModulePlan};
use crate::process::{self, Finished, is_shell_safe};
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Arch, Target};
use crate::toolkit::host::{self, HostCompiler};
use crate::toolkit::variables;

#[derive(Clone)]
pub(super) struct Nvcc<'a> {
    pub plan: &'a ModulePlan,
    pub session: &'a Session,
    host: HostCompiler,
    arguments: Arguments,
    /// Of all that a compile of preprocessed text depends on, besides the text and the target.
    pub tools: Digest,
    /// Of all that a compile of the source depends on, besides its headers and the target.
    pub identity: Digest,
}

impl<'a> Nvcc<'a> {
    pub fn new(plan: &'a ModulePlan, host: HostCompiler, session: &'a Session) -> Result<Self> {
        let env = &session.env;
        let arguments = Arguments::new(plan, &host, session)?;
        let tools = Key::new("nvcc")
            .with_stamp(&host.program)
            .with(&session.toolkit()?.identity)
            .with(&(&arguments.host, &arguments.options, code_options(plan)))
            .digest();
        let mut this = Self { plan, session, host, arguments, tools, identity: tools };
        let macros: Vec<_> = plan.options.macros.iter().collect();
        for (item, clashes) in macros.iter().zip(this.clashes_with_header(&macros)?) {
            if clashes {
                this.arguments.late_macros += &item.to_string();
            } else {
                this.arguments.add_macro(*item);
            }
        }
        let root = (plan.options.debug != DebugInfo::None).then_some(&env.root);
        this.identity = Key::new("nvcc")
            .with(&(tools, &this.arguments, root, plan.options.opt_level, plan.options.link))
            .with(&variables::OF_HOST_COMPILER.map(|name| env.var_os(name)))
            .with(&(&plan.source.path, &plan.source.content))
            .digest();
        Ok(this)
    }

    /// For each macro, whether it breaks the header that nvcc reads before every source, as `T=float`
    /// breaks its templates. nvcc would refuse such a macro, so it is defined after that header.
    fn clashes_with_header(&self, macros: &[Macro]) -> Result<Vec<bool>> {
        let none = vec![false; macros.len()];
        if macros.is_empty() || self.plan.source.language != Language::Cuda {
            return Ok(none);
        }
        let accepts = |macros: &[Macro]| {
            self.accepts_empty_source(|scratch| {
                let mut arguments = self.arguments.clone();
                macros.iter().for_each(|item| arguments.add_macro(*item));
                let mut command = self.command(scratch)?;
                command.args(arguments.for_preprocessor(true, scratch)?);
                Ok(command)
            })
        };
        let key = Key::new("clashes").with(&(self.tools, &self.plan.options.macros));
        let clashes = self.session.cache.derived(key, || match accepts(macros) {
            Err(error) if error.is_refusal() => {
                // If the macros are not the cause, there is nothing to remember.
                accepts(&[])?;
                gather(self.session.jobs.map(macros, |item| match accepts(&[*item]) {
                    Err(error) if !error.is_refusal() => Err(error),
                    result => Ok(result.is_err()),
                }))
            }
            result => result.map(|()| none.clone()),
        });
        // The compile of the source words a refusal best.
        clashes.or_else(|error| if error.is_refusal() { Ok(none) } else { Err(error) })
    }

    fn accepts_empty_source(
        &self,
        command: impl FnOnce(&Scratch) -> Result<Command>,
    ) -> Result<()> {
        self.session.job(self.plan.label(None), Stage::Preprocess, self.plan.cost(), |scratch| {
            let mut command = command(scratch)?;
            command
                .args(["-ptx", "-Wno-deprecated-gpu-targets"])
                .arg(scratch.write("empty.cu", "")?);
            let ran = self.run(command.arg("-o").arg(scratch.path().join("empty.ptx")), scratch)?;
            self.check(&ran, None).map(drop)
        })
    }

    /// With no options but the host compiler, and with its temporary files in `scratch`.
    fn bare_command(&self, scratch: &Scratch) -> Result<Command> {
        if !is_shell_safe(scratch.path()) {
            let problem = "nvcc cannot work in a folder with shell characters in its path. Set TMPDIR to a plain one";
            return Err(Error::in_source(scratch.path(), problem));
        }
        let mut command = Command::new(&self.session.toolkit()?.nvcc);
        command.args(&self.arguments.host).envs(self.host.env.iter().cloned());
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, scratch.path())));
        // The list of searched folders is read from the host compiler's messages.
        command.env("LC_ALL", "C");
        // The first two are already among the module's options, and nvcc takes an empty third as a name.
        for name in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"] {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// With the module's options, for input that has been preprocessed or compiled.
    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = self.bare_command(scratch)?;
        command.args(&self.arguments.seed).args(&self.arguments.options);
        Ok(command)
    }

    /// With the source as its input, between `head` and `tail`. The preprocessor lists the folders
    /// that it searches.
    pub fn command_on_source(&self, head: &str, tail: &str, scratch: &Scratch) -> Result<Command> {
        let source = &self.plan.source;
        let mut command = self.bare_command(scratch)?;
        let is_safe = is_shell_safe(&source.path);
        // The preprocessor puts `./` before a forced include, which `__FILE__` would show.
        command
            .args((cfg!(unix) && !tail.is_empty()).then_some("-Xcompiler=-fmacro-prefix-map=./="));
        command.args(self.arguments.for_preprocessor(source.language == Language::Cuda, scratch)?);
        command.args(cfg!(unix).then_some("-Xcompiler=-Xpreprocessor,-v"));
        command.args(&self.arguments.seed).args(&self.arguments.options);
        let head = format!("{head}{}", self.arguments.late_macros);
        if !head.is_empty() {
            command.arg("-include").arg(scratch.write("head.h", head)?);
        }
        let language = match source.language {
            Language::C => "c",
            Language::Cpp => "c++",
            _ => "cu",
        };
        command.args(["-x", language]);
        if is_safe && tail.is_empty() {
            command.arg(as_operand(&source.path));
            return Ok(command);
        }
        // MSVC does not look for a forced include in the working folder.
        let include_line = if is_safe && cfg!(unix) {
            command.arg("-include").arg(as_operand(&source.path));
            String::new()
        } else {
            self.include_line()?
        };
        // The name is in symbols that must differ between the files of a program.
        let name = format!("u{}.cu", self.plan.seed);
        command.arg(scratch.write(&name, include_line + tail)?);
        Ok(command)
    }

    fn include_line(&self) -> Result<String> {
        let source = &self.plan.source.path;
        let absolute = self.session.env.root.join(source);
        let text = absolute.to_str().filter(|text| !text.contains(['"', '\n', '\r']));
        let problem = "C++ cannot include a path that has a double quote, a line break or invalid Unicode. Rename it";
        Ok(format!("#include \"{}\"\n", text.ok_or_else(|| Error::in_source(source, problem))?))
    }

    /// Runs the command, whether it succeeds or not.
    pub fn run(&self, command: &mut Command, scratch: &Scratch) -> Result<Ran> {
        let started = SystemTime::now();
        let finished = process::run(command)?;
        let Verbose { folders, messages } = Verbose::read(&finished.stderr);
        let messages = diagnostics::tidy(&messages, scratch.path(), &self.session.env.root);
        Ok(Ran { started, finished, folders, messages })
    }

    /// Runs commands that a dry run showed, as nvcc would have.
    pub fn run_shown(
        &self,
        steps: &DryRun,
        commands: &[&str],
        folder: &Path,
        scratch: &Scratch,
    ) -> Result<Ran> {
        let mut shell = Command::new(if cfg!(windows) { "sh" } else { "/bin/sh" });
        shell.arg("-c").arg(commands.join(" && ")).current_dir(folder);
        shell
            .envs(steps.variables.iter().copied())
            .env("LC_ALL", "C")
            .env("TMPDIR", scratch.path());
        self.run(&mut shell, scratch)
    }

    /// The messages of a run that succeeded.
    pub fn check(&self, ran: &Ran, arch: Option<Arch>) -> Result<diagnostics::Said> {
        if ran.finished.status.success() {
            return Ok(diagnostics::Said::read(&ran.messages));
        }
        let target = arch.map(Target::Nvidia);
        let messages = diagnostics::without_log(&ran.messages);
        Err(diagnostics::failure(self.plan, target.as_ref(), "nvcc", &ran.finished, messages, None))
    }

    /// The record of a run whose preprocessor wrote this text.
    pub fn reading(&self, ran: &Ran, text: &[u8]) -> Result<Reading> {
        let toolkit = self.session.toolkit()?;
        let toolkit_roots: &[&Path] = &[&toolkit.home, &toolkit.root];
        let run = Run { started: ran.started, text, folders: &ran.folders, toolkit_roots };
        run.record(self.plan, self.session)
    }

    /// What nvcc would give ptxas for these flags and variables, since ptxas is run separately.
    pub fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>> {
        let key = Key::new("ptxas options").with(&(self.tools, arch));
        self.session.cache.derived(key, || {
            let scratch = self.session.scratch()?;
            let mut command = self.command(&scratch)?;
            command.args(["--dryrun", "-cubin", &format!("-gencode=arch=compute_{arch},code=sm_{arch}")]);
            let ran = self.run(command.args(code_options(self.plan)).arg("unit.cup"), &scratch)?;
            self.check(&ran, Some(arch))?;
            let problem = "`nvcc --dryrun` shows no run of ptxas. Remove the flag that chooses another kind of output";
            let options = DryRun::read(&ran.finished.stderr).ptxas_options();
            let mut options = options.ok_or_else(|| Error::in_source(&self.plan.source.path, problem))?;
            // Whether the code is linked is decided where ptxas is run.
            options.retain(|option| option != "--compile-only");
            Ok(options)
        })
    }

    /// What to say if nvcc refuses even an empty source, with the module's options and without them.
    /// Then the fault is neither the source's nor a flag's.
    pub fn host_fault(&self) -> Option<String> {
        let toolkit = self.session.toolkit().ok()?;
        let refuses = |with_options: bool| {
            let command = |scratch: &Scratch| {
                if with_options { self.command(scratch) } else { self.bare_command(scratch) }
            };
            let key = Key::new("fit host").with(&(self.tools, with_options));
            let result = self.session.cache.derived(key, || self.accepts_empty_source(command));
            result.is_err_and(|error| error.is_refusal())
        };
        (refuses(false) && refuses(true)).then(|| {
            format!(
                "the host compiler {} or its C library does not work with CUDA {}. Set NVCC_CCBIN to one that does, such as an older g++",
                host::describe(&self.host.program),
                toolkit.release
            )
        })
    }
}

/// One run of nvcc.
pub(super) struct Ran {
    started: SystemTime,
    pub finished: Finished,
    folders: Vec<std::path::PathBuf>,
    messages: String,
}

/// The options for the real code, which the compile for types leaves out. nvcc and NVRTC spell them alike.
pub(super) fn code_options(plan: &ModulePlan) -> Vec<String> {
    let options = &plan.options;
    let debug = match options.debug {
        DebugInfo::None => options.fast_compile.then_some("--Ofast-compile=max"),
        DebugInfo::Lines => Some("-lineinfo"),
        DebugInfo::Full => Some("-G"),
    };
    debug.map(String::from).into_iter().chain(options.optimiser_flags.iter().cloned()).collect()
}
