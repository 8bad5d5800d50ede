//! The services that running a compiler takes.

use std::path::Path;

use model::error::Result;
use services::cache::Cache;
use services::env::Env;
use services::jobs::Runner;
use services::out_dir::OutDir;
use services::toolkit::host::{self, HostCompiler};
use services::toolkit::{Finder, Toolkit};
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
}

impl<'a> Services<'a> {
    /// The CUDA toolkit, which is searched for on first use.
    pub(crate) fn cuda(self) -> Result<&'a Toolkit> {
        self.toolkit.get()
    }

    /// The one for device code, which is preprocessed for the machine that builds.
    pub(crate) fn host_compiler(self, explicit: Option<&Path>) -> Result<HostCompiler> {
        host::find(self.env, self.cuda()?, Some(self.cache), explicit)
    }
}
