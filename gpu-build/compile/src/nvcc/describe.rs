//! Finds the types of a module's kernels and variables: in the lowered C of the real compile if that says
//! enough, and otherwise in the debug info of another compile.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use formats::appended::PROBE_FILE;
use formats::cpp::attribute;
use formats::cpp::places::Places;
use model::digest::Blob;
use model::error::{Result, Verdict, gather};
use model::target::Arch;
use reflect::{Files, View, view};
use services::jobs::Stage;
use services::lock;

use super::cicc::{Cicc, Purpose, SideOutput};
use super::compile::Generator;
use super::driver::Nvcc;
use super::preprocess::Texts;
use super::shortcuts::lowered::{self, FrontEndRun};
use super::shortcuts::{Shortcut, Shortcuts};
use crate::backend::cuda::GroupViews;
use crate::backend::wrapper::{self, Holder};

pub(super) struct Describer<'a> {
    pub nvcc: &'a Nvcc<'a>,
    pub shortcuts: &'a Shortcuts,
    pub texts: &'a Texts<'a>,
    pub generator: &'a Generator<'a>,
    /// The targets whose text the leading target's code generator has refused.
    pub described_alone: &'a Mutex<BTreeSet<Arch>>,
}

impl Describer<'_> {
    fn is_built(&self, arch: Arch) -> bool {
        self.nvcc.unit.targets.builds(arch)
    }

    /// Groups the targets that have the same text. One that is not built also joins a group whose
    /// declarations it has. `archs` starts with those that are built.
    pub fn groups(&self, archs: &[Arch]) -> Vec<Vec<Arch>> {
        let compares_declarations = self.shortcuts.allows(Shortcut::SameKernels);
        let digests = self.nvcc.services.runner.jobs.map(archs, &|arch| {
            let text =
                self.texts.reading(*arch, Stage::Preprocess).ok().map(|reading| reading.text);
            (text, compares_declarations.then(|| self.texts.declarations(*arch)).flatten())
        });
        let mut groups: Vec<(usize, Vec<Arch>)> = Vec::new();
        for (index, &arch) in archs.iter().enumerate() {
            let (text, declarations) = digests[index];
            let is_alike = |first: usize| {
                let declares_the_same = declarations.is_some() && digests[first].1 == declarations;
                (text.is_some() && digests[first].0 == text)
                    || (declares_the_same && !self.is_built(arch))
            };
            let group = groups.iter_mut().find(|(first, _)| is_alike(*first));
            if compares_declarations && !self.is_built(arch) {
                let obstacle = group.is_none().then_some("its kernels differ between targets");
                self.shortcuts.note(Shortcut::SameKernels, obstacle);
            }
            match group {
                Some((_, group)) => group.push(arch),
                None => groups.push((index, vec![arch])),
            }
        }
        groups.into_iter().map(|(_, group)| group).collect()
    }

    /// `None` unless lowered C describes every group, so that all targets are described in one way.
    pub fn by_lowered_c(&self, groups: &[Vec<Arch>]) -> Result<Option<GroupViews>> {
        if !self.shortcuts.allows(Shortcut::LoweredC) {
            return Ok(None);
        }
        let describe = |archs: &&Vec<Arch>| match self.view(archs[0]) {
            Err(error) if error.is_refusal() && !self.is_built(archs[0]) => {
                Ok(Err("it fails for a target that is not built".to_owned()))
            }
            view => Ok(view?.map(|view| (archs.to_vec(), view))),
        };
        let is_accepted = |archs: &&Vec<Arch>| {
            self.is_built(archs[0]) || self.texts.diagnostics(archs[0]).is_ok()
        };
        let accepted = Vec::from_iter(groups.iter().filter(is_accepted));
        let Some((leader, followers)) = accepted.split_first() else { return Ok(None) };
        // If the first cannot be described, no time is spent on the others.
        let mut views = vec![describe(leader)?];
        if views[0].is_ok() {
            views.extend(gather(self.nvcc.services.runner.jobs.map(followers, &describe))?);
        }
        let views: Result<Vec<_>, String> = views.into_iter().collect();
        self.shortcuts.note(Shortcut::LoweredC, views.as_ref().err().map(String::as_str));
        Ok(views.ok())
    }

    /// The inner error says why lowered C is not enough.
    fn view(&self, arch: Arch) -> Result<Result<View, String>> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let text = self.texts.for_building(arch)?;
        let side_output = self.side_output(arch).map_err(|error| text.restore_error(error))?;
        let run = FrontEndRun {
            text: &String::from_utf8_lossy(&text.code),
            places: &text.places,
            lowered: &side_output.declarations,
            stub: &side_output.stub,
            is_char_signed: Cicc::new(self.nvcc, arch, Purpose::Build)?.is_char_signed(),
        };
        let inputs = &self.texts.reading(arch, Stage::Preprocess)?.inputs;
        let files =
            Files { root: &services.env.root, inputs, read: &|path| std::fs::read(path).ok() };
        let count = unit.instances.len();
        Ok(lowered::read(run, count, files).and_then(|described| {
            view::read(&described, &unit.source.path, count, files)
                .map_err(|error| error.to_string())
        }))
    }

    /// Takes it from the real compile if the target is built, and otherwise runs the front end alone.
    fn side_output(&self, arch: Arch) -> Result<Arc<SideOutput>> {
        if self.is_built(arch) {
            let generated = self.generator.generate(arch, &|arch| self.texts.for_building(arch))?;
            return Ok(generated.side_output.clone());
        }
        let cicc = Cicc::new(self.nvcc, arch, Purpose::Describe)?;
        Ok(Arc::new(cicc.run(&self.texts.for_building(arch)?.code)?.0.facts))
    }

    /// Compiles without optimisation for the debug info, with this C++ appended.
    pub fn debug(&self, arch: Arch, probe: &str) -> Result<(Blob, Places)> {
        self.texts.diagnostics(arch)?;
        let text = self.texts.prepare(&self.texts.get(arch)?.bytes);
        let code = self.for_debugging(&text.code, probe).into();
        let compile = |generator| {
            let purpose = if probe.is_empty() { Purpose::Debug } else { Purpose::Probe };
            let mut cicc = Cicc::new(self.nvcc, generator, purpose)?;
            cicc.has_paths = !text.is_compact;
            Ok(cicc.run(&code)?.0.blob)
        };
        let generator = self.generator_for(arch);
        let ptx: Result<Blob> = match compile(generator) {
            // A probe's errors name its own lines.
            result if !probe.is_empty() => return Ok((result?, text.places)),
            Err(error) if error.is_refusal() && generator != arch => {
                lock(self.described_alone).insert(arch);
                compile(arch)
            }
            result => result,
        };
        Ok((ptx.map_err(|error| text.restore_error(error))?, text.places))
    }

    fn for_debugging(&self, text: &[u8], probe: &str) -> Vec<u8> {
        // Debug info leaves out an unused parameter that has this attribute.
        let mut text = formats::replace(text, &attribute("grid_constant"), "");
        if !self.nvcc.unit.instances.is_empty() {
            text = wrapper::with_holders(&text, Holder::DeviceVariable);
        }
        text.push(b'\n');
        text.extend_from_slice(wrapper::char_sign(&attribute("device")).as_bytes());
        if !probe.is_empty() {
            // The preprocessor has run already, so the probe's keywords are expanded here.
            let probe = probe.replace("__host__", &attribute("host"));
            let probe = probe.replace("__device__", &attribute("device"));
            text.extend_from_slice(format!("# 1 \"{PROBE_FILE}\"\n{probe}").as_bytes());
        }
        text
    }

    /// The target whose code generator writes the debug info for this one's text. Blackwell has
    /// another generator than earlier GPUs, and the two describe some types differently. So the newest
    /// target leads, and describes every text that it accepts.
    fn generator_for(&self, arch: Arch) -> Arch {
        if lock(self.described_alone).contains(&arch) {
            return arch;
        }
        let targets = self.nvcc.unit.targets;
        let newest_built = targets.built_for_nvidia().pop().map(|(arch, _)| arch);
        newest_built.or(targets.declared_for_nvidia().pop()).unwrap_or(arch)
    }
}
