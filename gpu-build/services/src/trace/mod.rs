//! Finds out which files a tool opens or looks for.
//!
//! No compiler reports a header that it did not find, a file that its assembler embeds, or one that
//! a flag names. So on Linux a small library is preloaded into the tool, which logs each path.
//! Where that is not possible there is no trace, and the callers assume that any file may count.

mod record;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use model::error::{self, Result};

use crate::cache::{Cache, Entry, Key};
use crate::env::Env;
use crate::jobs::Runner;
use crate::process::{self, Finished};
use crate::scratch::Scratch;
pub use record::{Trace, is_system};

const SOURCE: &str = include_str!("library.c");
/// Tells the library where its log is.
const LOG_VARIABLE: &str = "GPU_BUILD_TRACE";

pub struct Tracer<'a> {
    env: &'a Env,
    cache: &'a Cache,
    runner: &'a Runner,
    library: OnceLock<Option<Library>>,
}

struct Library {
    /// The value of `LD_PRELOAD`. That cannot hold a space, so it names the open file through `/proc`.
    preload: OsString,
    _file: File,
}

impl<'a> Tracer<'a> {
    pub fn new(env: &'a Env, cache: &'a Cache, runner: &'a Runner) -> Self {
        Self { env, cache, runner, library: OnceLock::new() }
    }

    /// Runs the command. The trace leaves out the files in `scratch`.
    pub fn run(
        &self,
        command: &mut Command,
        scratch: &Scratch,
    ) -> Result<(Finished, Option<Trace>)> {
        match self.library.get_or_init(|| self.load()) {
            Some(library) => library.run(command, scratch),
            None => Ok((process::run(command)?, None)),
        }
    }

    /// `None` without a C compiler, or if the system does not preload the library.
    fn load(&self) -> Option<Library> {
        let compiler = self.env.program("cc").or_else(|| self.env.program("gcc"));
        let compiler = compiler.filter(|_| cfg!(target_os = "linux"))?;
        let scratch = self.runner.scratch().ok()?;
        let key = Key::new("tracer").with(&SOURCE).with(&self.cache.digest_of(&compiler));
        let built = self.cache.pure(key, || compile(&compiler, &scratch)).ok()?;
        let library = Library::open(&scratch.write("loaded.so", &*built.blob).ok()?)?;
        let (finished, trace) =
            library.run(Command::new("/bin/sh").args(["-c", ":"]), &scratch).ok()?;
        (trace.is_some() && !finished.stderr.contains("LD_PRELOAD")).then_some(library)
    }
}

fn compile(compiler: &Path, scratch: &Scratch) -> Result<Entry<()>> {
    let source = scratch.write("trace.c", SOURCE)?;
    let mut command = Command::new(compiler);
    command.args(["-shared", "-fPIC", "-fno-builtin", "-w", "trace.c", "-ldl", "-o", "trace.so"]);
    // The user's own headers must not take the place of the system's.
    command.env_remove("CPATH").env_remove("C_INCLUDE_PATH").env("TMPDIR", scratch.path());
    let finished = process::run(command.current_dir(scratch.path()))?;
    if !finished.status.success() {
        return Err(error::in_source(&source, finished.stderr));
    }
    Ok(Entry::new((), scratch.read_code("trace.so")?))
}

impl Library {
    #[cfg(unix)]
    fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        let mut preload = Env::unwatched("LD_PRELOAD").unwrap_or_default();
        preload.push(format!(" /proc/{}/fd/{descriptor}", std::process::id()));
        Some(Self { preload, _file: file })
    }

    #[cfg(not(unix))]
    fn open(_: &Path) -> Option<Self> {
        None
    }

    fn run(&self, command: &mut Command, scratch: &Scratch) -> Result<(Finished, Option<Trace>)> {
        // Several tools may share a scratch folder.
        let log = scratch.write(&format!("{}.trace", crate::files::unique_name()), "")?;
        let finished =
            process::run(command.env("LD_PRELOAD", &self.preload).env(LOG_VARIABLE, &log))?;
        let records = fs::read(&log).ok().filter(|records| !records.is_empty());
        Ok((finished, records.map(|records| Trace::new(records, scratch.path()))))
    }
}
