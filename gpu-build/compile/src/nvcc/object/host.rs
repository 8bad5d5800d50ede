//! The steps for a source's host code.

use std::process::Command;

use model::digest::Blob;
use model::error::Result;
use model::inputs::Inputs;
use model::library::Declarations;
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::process::Finished;
use services::scratch::Scratch;

use super::commands::{Commands, HOST_CODE, HOST_TEXT, OBJECT};
use super::declarations::{self, FOR_DEBUG_INFO};
use crate::backend::messages::Diagnostics;
use crate::nvcc::driver::Nvcc;
use crate::nvcc::invocation::Invocation;
use crate::nvcc::shortcuts::compact::Text;
use crate::nvcc::shortcuts::steps::{MODULE_ID, STUB};

/// Host and device code both put it into the names of what has internal linkage. nvcc would have the
/// host's front end make it up, for which the device code would have to wait.
pub(super) fn module_id(nvcc: &Nvcc) -> String {
    let seed = nvcc.unit.seed;
    format!("_{seed}_7_unit_cu_{seed}")
}

pub(super) struct Host<'a> {
    nvcc: &'a Nvcc<'a>,
    commands: &'a Commands,
    text: &'a Text,
    /// Plain C++, which includes the stub.
    code: Entry<Diagnostics>,
}

impl<'a> Host<'a> {
    /// Runs the front end. The stage is what the report calls that.
    pub fn new(
        nvcc: &'a Nvcc<'a>,
        commands: &'a Commands,
        text: &'a Text,
        stage: Stage,
    ) -> Result<Self> {
        let Nvcc { unit, services, .. } = *nvcc;
        let front_end = &commands.front_end;
        let key = key(nvcc, front_end).with(&module_id(nvcc)).with(&text.code);
        let code = services.cache.pure(key, || {
            services.runner.run(unit.job(None, stage), |scratch| {
                scratch.write(HOST_TEXT, &*text.code)?;
                scratch.write(MODULE_ID, module_id(nvcc))?;
                let is_whole = || scratch.read_code(HOST_CODE).is_ok();
                let command = &mut command_in(front_end, scratch);
                let finished =
                    services.run_shared_step(command, nvcc.programs(), &is_whole, scratch)?;
                output_of(nvcc, finished, HOST_CODE, scratch)
            })
        })?;
        Ok(Self { nvcc, commands, text, code })
    }

    pub fn diagnostics(&self) -> Diagnostics {
        self.text.restore(&self.code.facts)
    }

    /// `device_code` has the files that go into its fatbin, by name.
    pub fn object(&self, stub: &str, device_code: &[(String, Blob)]) -> Result<Entry<Diagnostics>> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let commands = self.commands;
        let key = key(self.nvcc, &commands.host_compiler).with(&commands.fatbinary.arguments);
        let key = key.with(&self.code.blob).with(&stub).with(&device_code);
        let mut object = services.cache.pure(key, || {
            services.runner.run(unit.job(None, Stage::Compile), |scratch| {
                for (name, bytes) in device_code {
                    scratch.write(name, &**bytes)?;
                }
                let mut fatbinary = commands.fatbinary.command();
                let packed = services.run_step(fatbinary.current_dir(scratch.path()), scratch)?;
                self.nvcc.check(&self.nvcc.record(packed, scratch), None)?;
                self.compile(&commands.host_compiler, stub, scratch)
            })
        })?;
        object.facts = self.text.restore(&object.facts);
        Ok(object)
    }

    pub fn declarations(&self, inputs: &Inputs) -> Result<Declarations> {
        let arguments = &self.commands.host_compiler.arguments;
        let described =
            declarations::compile_described(arguments, &|flags| self.with_debug_info(flags));
        let (object, convention) = described.map_err(|error| self.text.restore_error(error))?;
        let object = declarations::parse(self.nvcc, &object, &[])?;
        Ok(declarations::read(self.nvcc, object, convention, &self.text.places, inputs))
    }

    /// Compiles without the stub, which defines a host function for each kernel.
    fn with_debug_info(&self, flags: &str) -> Result<Blob> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let mut compiler = self.commands.host_compiler.clone();
        compiler
            .arguments
            .extend(FOR_DEBUG_INFO.split(' ').chain(flags.split_whitespace()).map(str::to_owned));
        // Otherwise the scratch folder is in the debug info, and in a wrapper's key.
        compiler.arguments.push("-fno-working-directory".into());
        let described =
            services.cache.pure(key(self.nvcc, &compiler).with(&self.code.blob), || {
                services.runner.run(unit.job(None, Stage::Reflect), |scratch| {
                    self.compile(&compiler, "", scratch)
                })
            })?;
        Ok(described.blob)
    }

    fn compile(
        &self,
        compiler: &Invocation,
        stub: &str,
        scratch: &Scratch,
    ) -> Result<Entry<Diagnostics>> {
        scratch.write(HOST_CODE, &*self.code.blob)?;
        scratch.write(STUB, stub)?;
        let finished = match self.compile_through_wrapper(compiler, scratch) {
            Some(finished) => finished,
            None => self.nvcc.services.run_step(&mut command_in(compiler, scratch), scratch)?,
        };
        output_of(self.nvcc, finished, OBJECT, scratch)
    }

    /// sccache does not know of the files that the assembler reads, as for `.incbin`. So the assembler
    /// lists them on standard output, which sccache stores too. `None` if there are any.
    fn compile_through_wrapper(
        &self,
        compiler: &Invocation,
        scratch: &Scratch,
    ) -> Option<Finished> {
        let mut command = command_in(compiler, scratch);
        command.args(["-pipe", "-Wa,--MD,/dev/stdout"]);
        let finished = self.nvcc.services.wrapper.try_run(&command, self.nvcc.programs())?;
        let rule = String::from_utf8_lossy(&finished.stdout);
        // The list also has the name that the code gives itself.
        let reads_nothing =
            rule.split_once(':')?.1.split_whitespace().all(|file| file == HOST_CODE);
        (reads_nothing && scratch.read_code(OBJECT).is_ok()).then_some(finished)
    }
}

/// The folders for headers are left out. Only the toolkit's own are read from them, for the stub.
fn key(nvcc: &Nvcc, step: &Invocation) -> Key {
    let mut key = Key::new("host step").with(&nvcc.programs());
    let mut previous = "";
    for argument in &step.arguments {
        if !argument.starts_with("-I") && !matches!(previous, "-I" | "-isystem") {
            key = key.with(argument);
        }
        previous = argument;
    }
    key
}

fn command_in(step: &Invocation, scratch: &Scratch) -> Command {
    let mut command = step.command();
    command.current_dir(scratch.path());
    command
}

fn output_of(
    nvcc: &Nvcc,
    finished: Finished,
    name: &str,
    scratch: &Scratch,
) -> Result<Entry<Diagnostics>> {
    let diagnostics = nvcc.check(&nvcc.record(finished, scratch), None)?;
    Ok(Entry::new(diagnostics, scratch.read_code(name)?))
}
