//! Makes the object of a library's CUDA source in nvcc's steps, which are run and cached one by one.
//!
//! So its device code is shared between targets and split as a module's is, and a comment or a move to
//! another folder recompiles nothing.

use std::sync::Arc;

use formats::cpp::marker::files_entered;
use formats::dry_run::DryRun;
use model::digest::Blob;
use model::error::{self, Result, gather};
use model::library::Declarations;
use model::target::{Arch, Target};
use services::cache::{Entry, Reading};
use services::files;
use services::jobs::Stage;
use services::scratch::Scratch;

use super::commands::{Commands, TargetFiles};
use super::host::{Host, module_id};
use crate::backend::messages::Diagnostics;
use crate::backend::ptxas::{Assembly, Origin, Wanted};
use crate::backend::reading::without_scratch;
use crate::nvcc::assemble;
use crate::nvcc::compile::Generator;
use crate::nvcc::driver::Nvcc;
use crate::nvcc::shortcuts::compact::Text;
use crate::nvcc::shortcuts::{Shortcut, Shortcuts};

/// A source that has been preprocessed for the host and for each target.
pub(super) struct Staged {
    commands: Commands,
    pub host_text: Text,
    device_texts: Vec<(Arch, Arc<Text>)>,
    diagnostics: Diagnostics,
    pub reading: Reading,
}

impl Staged {
    /// `run` is nvcc's dry run with its files in `scratch`. The inner error says why nvcc must run whole.
    pub fn new(
        nvcc: &Nvcc,
        shortcuts: &Shortcuts,
        run: &DryRun,
        scratch: &Scratch,
        stage: Stage,
    ) -> Result<Result<Self, &'static str>> {
        const UNKNOWN: &str =
            "nvcc has a step that is not known here, or the host compiler needs the source";
        let Nvcc { unit, services, .. } = *nvcc;
        let Some(commands) = Commands::read(run, scratch.path(), unit.seed) else {
            return Ok(Err(UNKNOWN));
        };
        let mut outputs = vec![(None, &commands.host_text)];
        outputs.extend(commands.targets.iter().map(|target| (Some(target.arch), &target.text)));
        let steps: Vec<_> = run.preprocessors().zip(outputs).collect();

        let preprocessed = gather(services.runner.jobs.map(&steps, &|(line, (arch, output))| {
            let run = services.runner.run(unit.job(arch.map(Target::Nvidia), stage), |_| {
                nvcc.run_shown(run, &[(*line).to_owned()], &services.env.root, scratch)
            })?;
            let diagnostics = nvcc.check(&run, *arch)?;
            let bytes = without_scratch(&files::read(output)?, scratch);
            let reading = nvcc.reading(&run, &bytes, files_entered(&bytes))?;
            let text = shortcuts.attempt(Shortcut::Compact, || Text::compact(&bytes, nvcc));
            Ok(text.map(|text| (text, diagnostics, reading)))
        }))?;
        let Some(preprocessed) = preprocessed.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(Err("its text is not compact"));
        };
        let mut preprocessed = preprocessed.into_iter();
        let Some((host_text, mut diagnostics, mut reading)) = preprocessed.next() else {
            return Ok(Err(UNKNOWN));
        };
        let mut device_texts = Vec::new();
        for (target, (text, more, more_read)) in commands.targets.iter().zip(preprocessed) {
            device_texts.push((target.arch, Arc::new(text)));
            diagnostics = diagnostics.and(more);
            reading = reading.and(more_read);
        }
        Ok(Ok(Self { commands, host_text, device_texts, diagnostics, reading }))
    }

    /// Finds the functions that its host code defines.
    pub fn declarations(&self, nvcc: &Nvcc) -> Result<Declarations> {
        Host::new(nvcc, &self.commands, &self.host_text, Stage::Reflect)?
            .declarations(&self.reading.inputs)
    }

    pub fn object(&self, nvcc: &Nvcc, shortcuts: &Shortcuts) -> Result<Entry<Diagnostics>> {
        let jobs = nvcc.services.runner.jobs;
        let generator = Generator::new(nvcc, shortcuts, Some(module_id(nvcc)));
        let for_host = || Host::new(nvcc, &self.commands, &self.host_text, Stage::Compile);
        let for_target =
            |target: &TargetFiles| self.device_code(nvcc, shortcuts, target, &generator);
        let (host, device) =
            jobs.join(&for_host, &|| gather(jobs.map(&self.commands.targets, &for_target)));
        let host = host?;

        let mut diagnostics = self.diagnostics.clone().and(host.diagnostics());
        let mut files = Vec::new();
        for code in device? {
            diagnostics = diagnostics.and(code.diagnostics);
            files.extend(code.files);
        }
        let generated =
            generator.generate(self.commands.stub_from, &|arch| self.text(nvcc, arch))?;
        let mut object = host.object(&generated.side_output.stub, &files)?;
        object.facts = diagnostics.and(object.facts);
        Ok(object)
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
        shortcuts: &Shortcuts,
        target: &TargetFiles,
        generator: &Generator,
    ) -> Result<DeviceCode> {
        let (unit, arch) = (nvcc.unit, target.arch);
        let generated = generator.generate(arch, &|arch| self.text(nvcc, arch))?;
        let options = &assemble::options(nvcc, arch)?;
        let assembly =
            Assembly { unit, arch, ptx: &generated.ptx, origin: Origin::Generated, options };
        let wanted = if target.cubin.is_some() { Wanted::Cubin } else { Wanted::CheckOnly };
        let cubin = assemble::run(nvcc, shortcuts, &assembly, wanted)?;

        let diagnostics = self
            .text(nvcc, arch)?
            .restore(&generated.side_output.diagnostics)
            .and(cubin.facts.diagnostics_of(unit));
        let mut files = vec![(target.ptx.clone(), generated.ptx.clone())];
        files.extend(target.cubin.clone().map(|name| (name, cubin.blob)));
        Ok(DeviceCode { files, diagnostics })
    }
}

/// One target's PTX and cubin.
struct DeviceCode {
    /// The files, by the names that fatbinary is given.
    files: Vec<(String, Blob)>,
    diagnostics: Diagnostics,
}
