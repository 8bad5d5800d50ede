//! The services that running a compiler takes.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use model::options::ChosenPath;
use services::cache::Cache;
use services::env::Env;
use services::jobs::Runner;
use services::out_dir::OutDir;
use services::process::Finished;
use services::scratch::Scratch;
use services::toolkit::host::{self, HostCompiler};
use services::toolkit::{Finder, Toolkit};
use services::trace::{Trace, Tracer};
use services::wrapper::Wrapper;

/// It holds no settings and no results. Those come in as arguments, and go out as values.
#[derive(Clone, Copy)]
pub struct Services<'a> {
    pub env: &'a Env,
    pub cache: &'a Cache,
    pub runner: &'a Runner,
    pub toolkit: &'a Finder<'a>,
    pub out_dir: &'a OutDir,
    pub wrapper: &'a Wrapper<'a>,
    pub tracer: &'a Tracer<'a>,
}

impl<'a> Services<'a> {
    /// The CUDA toolkit, which is searched for on first use.
    pub(crate) fn cuda(self) -> Result<&'a Toolkit> {
        self.toolkit.get()
    }

    /// Finds the host compiler for device code, which is preprocessed for the machine that builds.
    pub(crate) fn host_compiler(self, explicit: Option<&ChosenPath>) -> Result<HostCompiler> {
        host::find(self.env, self.cuda()?, Some(self.cache), explicit)
    }

    /// Hashes a tool's file for a cache key, and has Cargo watch it.
    pub(crate) fn watch_tool(self, path: &Path) -> Option<Digest> {
        self.env.watch_file(path);
        self.cache.digest_of(path)
    }

    /// Runs a tool whose result is cached by its command and its input. Any other file of the user's
    /// that it reads, such as one that a flag names, becomes an input of the result too.
    pub(crate) fn run_step(self, command: &mut Command, scratch: &Scratch) -> Result<Finished> {
        let started = SystemTime::now();
        // nvlink lists the folder for temporary files, which would otherwise count as an input.
        let (finished, trace) = self.tracer.run(command.env("TMPDIR", scratch.path()), scratch)?;
        self.add_hidden_inputs(trace.as_ref(), &Inputs::default(), started);
        Ok(finished)
    }

    /// As [`run_step`](Self::run_step), through sccache if there is one. `tools` stands for the
    /// programs in its key, and `is_whole` checks the files that a successful run must have left.
    pub(crate) fn run_shared_step(
        self,
        command: &mut Command,
        tools: Digest,
        is_whole: &dyn Fn() -> bool,
        scratch: &Scratch,
    ) -> Result<Finished> {
        self.wrapper.run(command, tools, is_whole, &|command| self.run_step(command, scratch))
    }

    /// Tells the cache of the user's files in a trace, other than the `known` ones.
    pub(crate) fn add_hidden_inputs(
        self,
        trace: Option<&Trace>,
        known: &Inputs,
        started: SystemTime,
    ) {
        let Some(trace) = trace else { return };
        let installed = self.toolkit.if_used().map(Toolkit::own_folders).unwrap_or_default();
        let mut hidden = trace.own_inputs(&installed, self.env);
        hidden.others.retain(|path| !known.own.contains(path) && !known.system.contains(path));
        hidden.absent.retain(|path| !known.absent.contains(path));
        self.cache.add_hidden_inputs(hidden, started);
    }
}
