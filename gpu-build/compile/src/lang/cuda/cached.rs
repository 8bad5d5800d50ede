//! Looks a CUDA source's results up by the files that were read for them, whichever compiler it has.

use model::error::{self, Result};
use model::inputs::Inputs;
use model::target::Arch;
use services::cache::{Entry, Key, Reading};
use services::jobs::Stage;

use crate::backend::cuda::{CudaCompiler, Phase};
use crate::backend::messages::Diagnostics;
use crate::context::Services;
use crate::unit::Unit;

pub(super) struct CachedCompiler<'a> {
    pub unit: Unit<'a>,
    pub services: Services<'a>,
    pub compiler: Box<dyn CudaCompiler + 'a>,
}

impl CachedCompiler<'_> {
    /// Starts a cache key from all that the output depends on, except the target and the headers.
    pub fn key(&self, kind: &str) -> Key {
        let key = self.services.cache.with_own_code(Key::new(kind));
        key.with(&self.compiler.identity()).with(&self.unit.instances)
    }

    /// Gives the code for a target: PTX, or for a link-time optimised build a fatbin of IR.
    pub fn build(&self, arch: Arch) -> Result<(Entry<Diagnostics>, Inputs)> {
        let compile = || Ok((self.compiler.build(arch)?, self.reading(&[arch])?));
        let key = self.key("code").with(&arch);
        self.services.cache.tracked(key, &|| self.reread(&[arch]), &compile)
    }

    pub fn build_other(&self, arch: Arch, phase: Phase) -> Result<(Entry<Diagnostics>, Inputs)> {
        let compile = || Ok((self.compiler.build_other(arch, phase)?, self.reading(&[arch])?));
        let key = self.key(&format!("{phase:?}")).with(&arch);
        self.services.cache.tracked(key, &|| self.reread(&[arch]), &compile)
    }

    /// Lists what was read for these targets, each of which has been compiled or refused.
    pub fn reading(&self, archs: &[Arch]) -> Result<Reading> {
        let read = |arch: &Arch| self.compiler.reading(*arch, Stage::Preprocess);
        let all = error::gather(archs.iter().map(read))?;
        let no_target = || error::in_source(&self.unit.source.path, "it has no target");
        all.into_iter().reduce(Reading::and).ok_or_else(no_target)
    }

    /// Lists what would be read for these targets now.
    pub fn reread(&self, archs: &[Arch]) -> Option<Reading> {
        let read = |arch: &Arch| self.compiler.reading(*arch, Stage::Check).ok();
        let all: Option<Vec<_>> = self.services.runner.jobs.map(archs, &read).into_iter().collect();
        all?.into_iter().reduce(Reading::and)
    }
}
