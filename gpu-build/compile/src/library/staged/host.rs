//! The steps for a source's host code.

use model::digest::Blob;
use model::error::Result;
use model::library::Declarations;
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::scratch::Scratch;

use super::{HOST_CODE, HOST_TEXT, OBJECT, Staged, module_id};
use crate::backend::cicc::{MODULE_ID, STUB};
use crate::backend::messages::Said;
use crate::backend::nvcc::{Invocation, Nvcc};
use crate::library::declarations::{self, FOR_DEBUG_INFO};

pub(super) struct Host<'a> {
    nvcc: &'a Nvcc<'a>,
    staged: &'a Staged,
    /// Plain C++, which includes the stub.
    code: Entry<Said>,
}

impl<'a> Host<'a> {
    /// Runs the front end. The stage is what the report calls that.
    pub fn new(nvcc: &'a Nvcc<'a>, staged: &'a Staged, stage: Stage) -> Result<Self> {
        let Nvcc { unit, services, .. } = *nvcc;
        let front_end = &staged.commands.front_end;
        let text = &staged.host_text.code;
        let key = key(nvcc, front_end).with(&module_id(nvcc)).with(text);
        let code = services.cache.pure(key, || {
            services.runner.run(unit.job(None, stage), |scratch| {
                scratch.write(HOST_TEXT, &**text)?;
                scratch.write(MODULE_ID, module_id(nvcc))?;
                run(nvcc, front_end, HOST_CODE, Sharing::Shared, scratch)
            })
        })?;
        Ok(Self { nvcc, staged, code })
    }

    pub fn said(&self) -> Said {
        self.staged.host_text.restore(&self.code.facts)
    }

    /// `device_code` has the files that go into its fatbin, by name.
    pub fn object(&self, stub: &str, device_code: &[(String, Blob)]) -> Result<Entry<Said>> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let commands = &self.staged.commands;
        let key = key(self.nvcc, &commands.host_compiler).with(&commands.fatbinary.arguments);
        let key = key.with(&self.code.blob).with(&stub).with(&device_code);
        let mut object = services.cache.pure(key, || {
            services.runner.run(unit.job(None, Stage::Compile), |scratch| {
                for (name, bytes) in device_code {
                    scratch.write(name, &**bytes)?;
                }
                let mut fatbinary = commands.fatbinary.command();
                let packed = services.run_step(fatbinary.current_dir(scratch.path()), scratch)?;
                self.nvcc.check(&self.nvcc.ran(packed, scratch), None)?;
                self.compile(&commands.host_compiler, stub, scratch)
            })
        })?;
        object.facts = self.staged.host_text.restore(&object.facts);
        Ok(object)
    }

    pub fn declarations(&self) -> Result<Declarations> {
        let arguments = &self.staged.commands.host_compiler.arguments;
        let described =
            declarations::compile_described(arguments, &|flags| self.with_debug_info(flags));
        let Staged { host_text, reading, .. } = self.staged;
        let (object, convention) = described.map_err(|error| host_text.restore_error(error))?;
        declarations::read(self.nvcc, &object, convention, &host_text.places, &reading.inputs)
    }

    /// Without the stub, which defines a host function for each kernel.
    fn with_debug_info(&self, flags: &str) -> Result<Blob> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let mut compiler = self.staged.commands.host_compiler.clone();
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

    fn compile(&self, compiler: &Invocation, stub: &str, scratch: &Scratch) -> Result<Entry<Said>> {
        scratch.write(HOST_CODE, &*self.code.blob)?;
        scratch.write(STUB, stub)?;
        // sccache does not know of the files that the assembler reads, and hides them from the trace.
        let may_read_files = self.nvcc.services.wrapper.is_set() && {
            let code = String::from_utf8_lossy(&self.code.blob);
            code.contains(".incbin") || code.contains(".include")
        };
        let sharing = if may_read_files { Sharing::Local } else { Sharing::Shared };
        run(self.nvcc, compiler, OBJECT, sharing, scratch)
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

/// Whether a step may go through sccache.
enum Sharing {
    Shared,
    Local,
}

fn run(
    nvcc: &Nvcc,
    step: &Invocation,
    output: &str,
    sharing: Sharing,
    scratch: &Scratch,
) -> Result<Entry<Said>> {
    let mut command = step.command();
    command.current_dir(scratch.path()).env("TMPDIR", scratch.path());
    let is_whole = || scratch.read_code(output).is_ok();
    let finished = match sharing {
        Sharing::Shared => {
            nvcc.services.run_shared_step(&mut command, nvcc.programs(), &is_whole, scratch)?
        }
        Sharing::Local => nvcc.services.run_step(&mut command, scratch)?,
    };
    let said = nvcc.check(&nvcc.ran(finished, scratch), None)?;
    Ok(Entry::new(said, scratch.read_code(output)?))
}
