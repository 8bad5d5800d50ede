//! What turns one source's CUDA C++ into PTX, whether that is nvcc or NVRTC.

use std::sync::Arc;

use model::digest::Digest;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::target::Arch;
use services::cache::{Entry, Key, Reading};
use services::jobs::Stage;

use super::notes::Notes;
use super::nvrtc::Nvrtc;
use super::preprocessed::Texts;
use crate::backend::nvcc::Nvcc;
use crate::backend::ptxas;
use crate::context::Services;
use crate::unit::Unit;

pub(super) struct Frontend<'a> {
    pub unit: Unit<'a>,
    pub services: Services<'a>,
    compiler: Compiler<'a>,
}

enum Compiler<'a> {
    Nvcc(Box<Texts<'a>>),
    Nvrtc(Box<Nvrtc<'a>>),
}

impl<'a> Frontend<'a> {
    pub fn nvcc(nvcc: Nvcc<'a>) -> Self {
        let Nvcc { unit, services, .. } = nvcc;
        Self { unit, services, compiler: Compiler::Nvcc(Texts::new(nvcc).into()) }
    }

    pub fn nvrtc(unit: Unit<'a>, services: Services<'a>) -> Result<Self> {
        Ok(Self { unit, services, compiler: Compiler::Nvrtc(Nvrtc::new(unit, services)?.into()) })
    }

    /// Everything that its output depends on, but for the target and the headers.
    pub fn key(&self, kind: &str) -> Key {
        let identity = match &self.compiler {
            Compiler::Nvcc(texts) => texts.nvcc.identity,
            Compiler::Nvrtc(nvrtc) => nvrtc.identity,
        };
        self.services.cache.with_own_code(Key::new(kind)).with(&identity).with(&self.unit.instances)
    }

    /// The code for a target: PTX, or for a link-time optimised build a fatbin of IR.
    pub fn build(&self, arch: Arch) -> Result<(Entry<Notes>, Inputs)> {
        let compile = || {
            let entry = match &self.compiler {
                Compiler::Nvcc(texts) => texts.build(arch)?,
                Compiler::Nvrtc(nvrtc) => nvrtc.build(arch)?,
            };
            Ok((entry, self.reading(&[arch])?))
        };
        let key = self.key("code").with(&arch).with(&self.unit.options.split);
        self.services.cache.tracked(key, &|| self.reread(&[arch]), &compile)
    }

    /// nvcc's, if that is the compiler.
    pub fn texts(&self) -> Option<&Texts<'a>> {
        match &self.compiler {
            Compiler::Nvcc(texts) => Some(texts),
            Compiler::Nvrtc(_) => None,
        }
    }

    /// An unoptimised compile for its debug info, with this C++ appended.
    pub fn debug(&self, arch: Arch, probe: &str) -> Result<Entry<Notes>> {
        match &self.compiler {
            Compiler::Nvcc(texts) => texts.debug(arch, probe),
            Compiler::Nvrtc(nvrtc) => nvrtc.debug(arch, probe),
        }
    }

    /// What was read for these targets, each of which has been compiled or refused.
    pub fn reading(&self, archs: &[Arch]) -> Result<Reading> {
        let mut all: Option<Reading> = None;
        for arch in archs {
            let next = self.reading_of(*arch, Stage::Preprocess)?;
            all = Some(match all {
                Some(all) => all.and(next),
                None => next,
            });
        }
        all.ok_or_else(|| error::in_source(&self.unit.source.path, "it has no target"))
    }

    /// The stage is what the report calls the preprocessor's run, if one is needed.
    fn reading_of(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        match &self.compiler {
            Compiler::Nvcc(texts) => texts.reading(arch, stage),
            Compiler::Nvrtc(nvrtc) => nvrtc.reading(arch, stage),
        }
    }

    /// What would be read for these targets now.
    pub fn reread(&self, archs: &[Arch]) -> Option<Reading> {
        let read = |arch: &Arch| self.reading_of(*arch, Stage::Check).ok();
        let all: Option<Vec<_>> = self.services.runner.jobs.map(archs, &read).into_iter().collect();
        all?.into_iter().reduce(Reading::and)
    }

    /// The digest of each target's preprocessed text, which only nvcc has. The stage is what the
    /// report calls any run that this takes.
    pub fn text_digests(&self, archs: &[Arch], stage: Stage) -> Option<Vec<Digest>> {
        let texts = self.texts()?;
        let digest = |arch: &Arch| Some(texts.reading(*arch, stage).ok()?.text);
        self.services.runner.jobs.map(archs, &digest).into_iter().collect()
    }

    /// The text that the compiler parses for a target, or for NVRTC the source itself.
    pub fn text(&self, arch: Arch) -> Result<Arc<str>> {
        match &self.compiler {
            Compiler::Nvcc(texts) => Ok(String::from_utf8_lossy(&texts.get(arch)?.bytes).into()),
            Compiler::Nvrtc(_) => Ok(formats::text(&self.unit.source.content).into()),
        }
    }

    /// What ptxas is given beyond the module's own options for it.
    pub fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>> {
        match &self.compiler {
            Compiler::Nvcc(texts) => texts.nvcc.ptxas_options(arch),
            Compiler::Nvrtc(_) => Ok(ptxas::implied_options(self.unit.options)),
        }
    }
}
