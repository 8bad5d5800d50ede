//! Preprocesses a module's source once for each target. That is nvcc's own first step.

use std::process::Command;
use std::sync::{Arc, OnceLock};

use formats::cpp::marker::files_entered;
use model::digest::Digest;
use model::error::{Result, Verdict};
use model::options::Link;
use model::target::{Arch, Target};
use services::cache::Reading;
use services::jobs::Stage;
use services::scratch::Scratch;

use super::arguments::gencode;
use super::driver::{NO_INPUT, Nvcc, NvccRun};
use super::per_arch::PerArch;
use super::shortcuts::compact::Text;
use super::shortcuts::{Shortcut, Shortcuts, unbuilt};
use crate::backend::cuda::code_options;
use crate::backend::messages::Diagnostics;
use crate::backend::wrapper::{self, Holder};

/// Runs a command as a preprocessor for a target, and gives the text. A refusal is no error here, since
/// the cache must know which files were read for it.
pub(super) fn run(
    nvcc: &Nvcc,
    mut command: Command,
    arch: Arch,
    scratch: &Scratch,
) -> Result<(Vec<u8>, NvccRun)> {
    command.arg(gencode(arch, "compute")).args(code_options(nvcc.unit.options));
    let (text, run) = nvcc.run_preprocessor(&mut command, scratch)?;
    match nvcc.check(&run, Some(arch)) {
        // A full disk may be the cause of a refusal.
        Err(error) if !error.is_refusal() || scratch.check_room().is_err() => Err(error),
        _ => Ok((text, run)),
    }
}

/// The preprocessed texts of one source.
pub(super) struct Texts<'a> {
    nvcc: &'a Nvcc<'a>,
    shortcuts: &'a Shortcuts,
    preprocessed: PerArch<Preprocessed>,
    drafts: PerArch<Option<Draft>>,
}

/// The preprocessor's output, also if it then refused the source.
pub(super) struct Preprocessed {
    pub bytes: Vec<u8>,
    run: NvccRun,
    reading: Reading,
    for_building: OnceLock<Arc<Text>>,
}

/// What is kept of a draft. Its text is seldom needed, and could not be compiled.
#[derive(Clone)]
struct Draft {
    reading: Reading,
    declarations: Option<Digest>,
}

impl<'a> Texts<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, shortcuts: &'a Shortcuts) -> Self {
        Self { nvcc, shortcuts, preprocessed: PerArch::default(), drafts: PerArch::default() }
    }

    pub fn get(&self, arch: Arch) -> Result<Arc<Preprocessed>> {
        self.get_as(arch, Stage::Preprocess)
    }

    fn get_as(&self, arch: Arch, stage: Stage) -> Result<Arc<Preprocessed>> {
        self.preprocessed.get_or_make(self.nvcc.unit, arch, &|| self.preprocess(arch, stage, &[]))
    }

    /// Lists the files that are read for a target. If that takes a run, the report calls it `stage`.
    pub fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        match self.draft(arch, stage) {
            Some(draft) => Ok(draft.reading),
            None => Ok(self.get_as(arch, stage)?.reading.clone()),
        }
    }

    fn draft(&self, arch: Arch, stage: Stage) -> Option<Draft> {
        let unit = self.nvcc.unit;
        if unit.targets.builds(arch) {
            return None;
        }
        let make = || {
            let draft = self.preprocess(arch, stage, &[unbuilt::DRAFT]).ok();
            let draft = draft.filter(|draft| draft.run.finished.status.success());
            let Preprocessed { bytes, reading, .. } =
                draft.ok_or("the host compiler refused a draft")?;
            Ok(Draft { reading, declarations: self.declarations_in(&bytes) })
        };
        let attempt = || Ok(self.shortcuts.attempt(Shortcut::Drafts, make));
        Option::clone(&*self.drafts.get_or_make(unit, arch, &attempt).ok()?)
    }

    fn preprocess(&self, arch: Arch, stage: Stage, options: &[&str]) -> Result<Preprocessed> {
        let nvcc = self.nvcc;
        let unit = nvcc.unit;
        self.shortcuts.note(Shortcut::Steps, None);
        let (bytes, run) =
            nvcc.services.runner.run(unit.job(Some(Target::Nvidia(arch)), stage), |scratch| {
                let head = wrapper::head(unit);
                let mut command = match unit.instances {
                    [] => nvcc.command_on_source(&head, scratch)?,
                    instances => {
                        let around = [&*head, &wrapper::tail(instances)];
                        nvcc.command_around_source(around, NO_INPUT.as_ref(), scratch)?
                    }
                };
                command.args(options);
                run(nvcc, command, arch, scratch)
            })?;
        let reading = nvcc.reading(&run, &bytes, files_entered(&bytes))?;
        Ok(Preprocessed { bytes, run, reading, for_building: OnceLock::new() })
    }

    /// Gives the preprocessor's warnings, or its refusal.
    pub fn diagnostics(&self, arch: Arch) -> Result<Diagnostics> {
        self.nvcc.check(&self.get(arch)?.run, Some(arch))
    }

    /// Hashes the user's declarations of kernels and variables. `None` if the preprocessor refused the source.
    pub fn declarations(&self, arch: Arch) -> Option<Digest> {
        if let Some(draft) = self.draft(arch, Stage::Preprocess) {
            return draft.declarations;
        }
        self.diagnostics(arch).ok()?;
        self.declarations_in(&self.get(arch).ok()?.bytes)
    }

    fn declarations_in(&self, text: &[u8]) -> Option<Digest> {
        let is_own = |file: &str| !self.nvcc.is_toolkit_header(file);
        Some(unbuilt::declarations(str::from_utf8(text).ok()?, &is_own))
    }

    /// Gives the text of the real compile.
    pub fn for_building(&self, arch: Arch) -> Result<Arc<Text>> {
        let unit = self.nvcc.unit;
        self.diagnostics(arch)?;
        let preprocessed = self.get(arch)?;
        let text = preprocessed.for_building.get_or_init(|| {
            let is_linked = unit.options.link != Link::None;
            let holder = if is_linked { Holder::HostVariable } else { Holder::DeviceFunction };
            let with_holders = (!unit.instances.is_empty())
                .then(|| wrapper::with_holders(&preprocessed.bytes, holder));
            Arc::new(self.prepare(with_holders.as_ref().unwrap_or(&preprocessed.bytes)))
        });
        Ok(text.clone())
    }

    /// Makes the text compact, if the source allows that.
    pub fn prepare(&self, bytes: &[u8]) -> Text {
        let compact = self.shortcuts.attempt(Shortcut::Compact, || Text::compact(bytes, self.nvcc));
        compact.unwrap_or_else(|| Text::exact(bytes))
    }
}
