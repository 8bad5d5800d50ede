//! Makes the object of a library's CUDA source in nvcc's steps, which are run and cached one by one.
//!
//! So its device code is shared between targets and split as a module's is, and a comment or a move to
//! another folder recompiles nothing.

mod commands;
mod host;

use std::sync::Arc;

use formats::dry_run::DryRun;
use model::digest::Blob;
use model::error::{self, Result, gather};
use model::library::Declarations;
use model::options::{DebugInfo, Link};
use model::plan::Dialect;
use model::target::{Arch, Target};
use services::cache::{Entry, Reading};
use services::files;
use services::jobs::Stage;
use services::scratch::Scratch;

use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;
use crate::backend::ptxas::{self, Assembly, Origin, Wanted};
use crate::backend::reading::without_scratch;
use crate::route::device::{Generator, Text};
use commands::{Commands, TargetFiles};
use host::Host;

/// The names of files in a step's scratch folder.
const HOST_TEXT: &str = "unit.ii";
const HOST_CODE: &str = "unit.cudafe1.cpp";
const OBJECT: &str = "unit.o";

/// A source that has been preprocessed for the host and for each target.
pub(super) struct Staged {
    commands: Commands,
    host_text: Text,
    device_texts: Vec<(Arch, Arc<Text>)>,
    said: Said,
    pub reading: Reading,
}

/// Debug info needs the true lines, and linking the names that nvcc gives. For those, nvcc runs whole.
pub(super) fn is_possible(nvcc: &Nvcc) -> bool {
    let options = nvcc.unit.options;
    let is_plain = options.debug == DebugInfo::None && options.link == Link::None;
    cfg!(unix) && nvcc.dialect == Dialect::Cuda && is_plain && !options.is_verbose
}

impl Staged {
    /// `run` is nvcc's dry run with its files in `scratch`. `None` if nvcc must run whole.
    pub fn new(nvcc: &Nvcc, run: &DryRun, scratch: &Scratch, stage: Stage) -> Result<Option<Self>> {
        let Nvcc { unit, services, .. } = *nvcc;
        let Some(commands) = Commands::read(run, scratch.path(), unit.seed) else {
            return Ok(None);
        };
        let mut outputs = vec![(None, &commands.host_text)];
        outputs.extend(commands.targets.iter().map(|target| (Some(target.arch), &target.text)));
        let steps: Vec<_> = run.preprocessors().zip(outputs).collect();

        let preprocessed = gather(services.runner.jobs.map(&steps, &|(line, (arch, output))| {
            let ran = services.runner.run(unit.job(arch.map(Target::Nvidia), stage), |_| {
                nvcc.run_shown(run, &[(*line).to_owned()], &services.env.root, scratch)
            })?;
            let said = nvcc.check(&ran, *arch)?;
            let bytes = without_scratch(&files::read(output)?, scratch);
            Ok((Text::compact(&bytes, nvcc), said, nvcc.reading(&ran, &bytes)?))
        }))?;
        if preprocessed.iter().any(|(text, ..)| !text.is_compact) {
            return Ok(None);
        }
        let mut preprocessed = preprocessed.into_iter();
        let Some((host_text, mut said, mut reading)) = preprocessed.next() else { return Ok(None) };
        let mut device_texts = Vec::new();
        for (target, (text, more_said, more_read)) in commands.targets.iter().zip(preprocessed) {
            device_texts.push((target.arch, Arc::new(text)));
            said = said.and(more_said);
            reading = reading.and(more_read);
        }
        Ok(Some(Self { commands, host_text, device_texts, said, reading }))
    }

    /// The functions that its host code defines.
    pub fn declarations(&self, nvcc: &Nvcc) -> Result<Declarations> {
        Host::new(nvcc, self, Stage::Reflect)?.declarations()
    }

    /// With the declarations, which are made meanwhile.
    pub fn object(&self, nvcc: &Nvcc) -> Result<(Entry<Said>, Result<Declarations>)> {
        let jobs = nvcc.services.runner.jobs;
        let generator = Generator::with_module_id(module_id(nvcc));
        let for_host = || -> Result<_> {
            let host = Host::new(nvcc, self, Stage::Compile)?;
            let declarations = host.declarations();
            Ok((host, declarations))
        };
        let for_device =
            || {
                gather(jobs.map(&self.commands.targets, &|target| {
                    self.device_code(nvcc, target, &generator)
                }))
            };
        let (host, device) = jobs.join(&for_host, &for_device);
        let (host, declarations) = host?;

        let mut said = self.said.clone().and(host.said());
        let mut files = Vec::new();
        for code in device? {
            said = said.and(code.said);
            files.extend(code.files);
        }
        let generated =
            generator.generate(nvcc, self.commands.stub_from, &|arch| self.text(nvcc, arch))?;
        let mut object = host.object(&generated.front.stub, &files)?;
        object.facts = said.and(object.facts);
        Ok((object, declarations))
    }

    fn text(&self, nvcc: &Nvcc, arch: Arch) -> Result<Arc<Text>> {
        let found = self.device_texts.iter().find(|(known, _)| *known == arch);
        let missing =
            || error::in_source(&nvcc.unit.source.path, format!("it has no text for {arch}"));
        Ok(found.ok_or_else(missing)?.1.clone())
    }

    fn device_code(
        &self,
        nvcc: &Nvcc,
        target: &TargetFiles,
        generator: &Generator,
    ) -> Result<DeviceCode> {
        let Nvcc { unit, services, .. } = *nvcc;
        let arch = target.arch;
        let generated = generator.generate(nvcc, arch, &|arch| self.text(nvcc, arch))?;
        let options = &ptxas::options(unit.options, &nvcc.ptxas_options(arch)?);
        let assembly =
            Assembly { unit, arch, ptx: &generated.ptx, origin: Origin::Generated, options };
        let wanted = if target.cubin.is_some() { Wanted::Cubin } else { Wanted::CheckOnly };
        let cubin = assembly.run(wanted, services)?;

        let mut files = vec![(target.ptx.clone(), generated.ptx.clone())];
        files.extend(target.cubin.clone().map(|name| (name, cubin.blob)));
        let said = self.text(nvcc, arch)?.restore(&generated.front.said).and(cubin.facts.said);
        Ok(DeviceCode { files, said })
    }
}

/// One target's.
struct DeviceCode {
    /// By the names that fatbinary is given.
    files: Vec<(String, Blob)>,
    said: Said,
}

/// Host and device code both put it into the names of what has internal linkage. nvcc would have the
/// host's front end make it up, for which the device code would have to wait.
fn module_id(nvcc: &Nvcc) -> String {
    let seed = nvcc.unit.seed;
    format!("_{seed}_7_unit_cu_{seed}")
}
