//! A source of a module, on the route that its shortcuts allow.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use formats::cpp::places::Places;
use model::digest::{Blob, Digest};
use model::error::{Error, Result, Verdict};
use model::options::Link;
use model::plan::Dialect;
use model::target::Arch;
use services::cache::{Entry, Reading};
use services::jobs::Stage;
use services::toolkit::host::OR_NVRTC;

use super::assemble;
use super::compile::Generator;
use super::describe::Describer;
use super::driver::Nvcc;
use super::plain::Plain;
use super::preprocess::Texts;
use super::shortcuts::{Output, Shortcuts};
use crate::backend::cuda::{CudaCompiler, GroupViews};
use crate::backend::messages::Diagnostics;
use crate::backend::ptxas::{Assembly, Log, Wanted};
use crate::context::Services;
use crate::unit::Unit;

pub(crate) struct ModuleSource<'a> {
    nvcc: Nvcc<'a>,
    shortcuts: Shortcuts,
}

impl<'a> ModuleSource<'a> {
    pub fn new(unit: Unit<'a>, services: Services<'a>) -> Result<Self> {
        let host = services.host_compiler(unit.options.host_compiler.as_ref())?;
        let nvcc = Nvcc::new(unit, Dialect::Cuda, host, services)?;
        Ok(Self { shortcuts: Shortcuts::decide(&nvcc, Output::Module)?, nvcc })
    }

    pub fn compiler(&self) -> Box<dyn CudaCompiler + '_> {
        let Self { nvcc, shortcuts } = self;
        if shortcuts.plain.is_some() {
            return Box::new(Plain::new(nvcc));
        }
        Box::new(Stepwise {
            nvcc,
            shortcuts,
            texts: Texts::new(nvcc, shortcuts),
            generator: Generator::new(nvcc, shortcuts, None),
            described_alone: Mutex::default(),
        })
    }

    /// The report's lines on its route and its shortcuts.
    pub fn report(&self) -> Vec<String> {
        self.shortcuts.report(&self.nvcc)
    }

    /// Whether a new `ModuleSource` may succeed where this one gave the error.
    pub fn is_worth_retrying(&self, error: &Error) -> bool {
        self.nvcc.finds_clash_behind(error)
    }

    /// Adds a hint if the host compiler is at fault, and not the source.
    pub fn explain(&self, error: Error) -> Error {
        match error.is_refusal().then(|| self.nvcc.host_fault()).flatten() {
            Some(fault) => error.with_hint(format!("{fault}. {OR_NVRTC}")),
            None => error,
        }
    }
}

/// The route that runs nvcc's steps one by one.
struct Stepwise<'a> {
    nvcc: &'a Nvcc<'a>,
    shortcuts: &'a Shortcuts,
    texts: Texts<'a>,
    generator: Generator<'a>,
    described_alone: Mutex<BTreeSet<Arch>>,
}

impl Stepwise<'_> {
    fn describer(&self) -> Describer<'_> {
        let Self { nvcc, shortcuts, texts, generator, described_alone } = self;
        Describer { nvcc, shortcuts, texts, generator, described_alone }
    }
}

impl CudaCompiler for Stepwise<'_> {
    fn identity(&self) -> Digest {
        Digest::of_value(&(
            self.nvcc.identity,
            self.shortcuts.digest(),
            self.nvcc.unit.options.split,
        ))
    }

    fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        self.texts.reading(arch, stage)
    }

    fn text(&self, arch: Arch) -> Result<Arc<str>> {
        Ok(String::from_utf8_lossy(&self.texts.get(arch)?.bytes).into())
    }

    fn build(&self, arch: Arch) -> Result<Entry<Diagnostics>> {
        let text = self.texts.for_building(arch)?;
        let compiled = if self.nvcc.unit.options.link == Link::Optimised {
            self.generator.generate_ir(arch, &text)
        } else {
            let generated = self.generator.generate(arch, &|arch| self.texts.for_building(arch));
            generated.map(|one| Entry {
                facts: one.side_output.diagnostics.clone(),
                blob: one.ptx.clone(),
            })
        };
        let Entry { facts, blob } = compiled.map_err(|error| text.restore_error(error))?;
        Ok(Entry { facts: self.texts.diagnostics(arch)?.and(text.restore(&facts)), blob })
    }

    fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>> {
        assemble::options(self.nvcc, arch)
    }

    fn assemble(&self, assembly: &Assembly, wanted: Wanted) -> Result<Entry<Log>> {
        assemble::run(self.nvcc, self.shortcuts, assembly, wanted)
    }

    fn debug(&self, arch: Arch, probe: &str) -> Result<(Blob, Places)> {
        self.describer().debug(arch, probe)
    }

    fn groups(&self, archs: &[Arch]) -> Vec<Vec<Arch>> {
        self.describer().groups(archs)
    }

    fn quick_views(&self, groups: &[Vec<Arch>]) -> Result<Option<GroupViews>> {
        self.describer().by_lowered_c(groups)
    }
}
