//! A module's source is preprocessed once for each target, and every compile starts from that text.
//!
//! That is nvcc's own first step, so the program is the same.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use formats::appended::PROBE_FILE;
use formats::fingerprint;
use formats::preprocessed::attribute;
use model::digest::{Blob, Digest};
use model::error::{Result, Verdict};
use model::options::{DebugInfo, Link};
use model::target::{Arch, Target};
use reflect::lowered::FrontEnd;
use services::cache::{Entry, Key, Reading};
use services::jobs::Stage;

use super::notes::Notes;
use crate::backend::cicc::{Cicc, Purpose};
use crate::backend::messages::Said;
use crate::backend::nvcc::{Nvcc, Ran, code_options, gencode};
use crate::backend::reading::without_scratch;
use crate::backend::wrapper::{self, Holder};
use crate::route::device::{Generator, PerArch, Text};

/// With this gcc takes two thirds of the time, but does not mark what comes from system headers' macros.
const DRAFT: &str = "-Xcompiler=-ftrack-macro-expansion=0";

/// The preprocessed texts of one source.
pub(super) struct Texts<'a> {
    pub nvcc: Nvcc<'a>,
    preprocessed: PerArch<Preprocessed>,
    drafts: PerArch<Option<Draft>>,
    generator: Generator,
}

/// What the preprocessor wrote, also if it then refused the source.
pub(super) struct Preprocessed {
    pub bytes: Vec<u8>,
    ran: Ran,
    reading: Reading,
    for_building: OnceLock<Arc<Text>>,
    /// Set once its debug compile has been refused for the leading target.
    needs_own_target: AtomicBool,
}

/// What is kept of a quicker run for a target that is not built, which mostly needs no more.
#[derive(Clone)]
struct Draft {
    reading: Reading,
    own_code: Option<Digest>,
}

impl<'a> Texts<'a> {
    pub fn new(nvcc: Nvcc<'a>) -> Self {
        Self {
            nvcc,
            preprocessed: PerArch::default(),
            drafts: PerArch::default(),
            generator: Generator::default(),
        }
    }

    /// The text to compile.
    pub fn get(&self, arch: Arch) -> Result<Arc<Preprocessed>> {
        self.get_as(arch, Stage::Preprocess)
    }

    fn get_as(&self, arch: Arch, stage: Stage) -> Result<Arc<Preprocessed>> {
        self.preprocessed.get_or_make(self.nvcc.unit, arch, &|| self.preprocess(arch, stage, &[]))
    }

    /// What is read for a target. The stage is what the report calls the run, if one is needed.
    pub fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        match self.draft(arch, stage) {
            Some(draft) => Ok(draft.reading),
            None => Ok(self.get_as(arch, stage)?.reading.clone()),
        }
    }

    /// `None` if the target is built or the run fails, as with a host compiler that lacks the option.
    fn draft(&self, arch: Arch, stage: Stage) -> Option<Draft> {
        let unit = self.nvcc.unit;
        if unit.targets.builds(arch) {
            return None;
        }
        let make = || {
            let Preprocessed { bytes, ran, reading, .. } =
                self.preprocess(arch, stage, &[DRAFT]).ok()?;
            let succeeded = ran.finished.status.success();
            succeeded.then(|| Draft { reading, own_code: self.own_code(&bytes) })
        };
        Option::clone(&*self.drafts.get_or_make(unit, arch, &|| Ok(make())).ok()?)
    }

    fn preprocess(&self, arch: Arch, stage: Stage, options: &[&str]) -> Result<Preprocessed> {
        let Nvcc { unit, services, .. } = self.nvcc;
        let job = unit.job(Some(Target::Nvidia(arch)), stage);
        let (bytes, ran) = services.runner.run(job, |scratch| {
            let tail = wrapper::tail(unit.instances);
            let mut command = self.nvcc.command_on_source(&wrapper::head(unit), &tail, scratch)?;
            // The text goes to standard output, since nvcc removes the output file of a run that fails.
            command.args(["-E", &gencode(arch, "compute")]).args(code_options(unit.options));
            command.args(options);
            let mut ran = self.nvcc.run_traced(&mut command, scratch)?;
            let bytes = without_scratch(&std::mem::take(&mut ran.finished.stdout), scratch);
            match self.nvcc.check(&ran, Some(arch)) {
                // A refusal is kept with what was read, unless a full disk may be its cause.
                Err(error) if !error.is_refusal() || scratch.check_room().is_err() => Err(error),
                _ => Ok((bytes, ran)),
            }
        })?;
        let reading = self.nvcc.reading(&ran, &bytes)?;
        Ok(Preprocessed {
            bytes,
            ran,
            reading,
            for_building: OnceLock::new(),
            needs_own_target: AtomicBool::new(false),
        })
    }

    /// What the preprocessor said, or its refusal.
    pub fn said(&self, arch: Arch) -> Result<Said> {
        self.nvcc.check(&self.get(arch)?.ran, Some(arch))
    }

    /// Of the text without the toolkit's own headers. `None` if the preprocessor refused it.
    pub fn digest_of_own_code(&self, arch: Arch) -> Option<Digest> {
        if let Some(draft) = self.draft(arch, Stage::Preprocess) {
            return draft.own_code;
        }
        self.said(arch).ok()?;
        self.own_code(&self.get(arch).ok()?.bytes)
    }

    fn own_code(&self, text: &[u8]) -> Option<Digest> {
        let text = std::str::from_utf8(text).ok()?;
        Some(fingerprint::of_files(text, &|file| !self.nvcc.is_toolkit_header(file)))
    }

    /// The text of the real compile.
    fn for_building(&self, arch: Arch) -> Result<Arc<Text>> {
        let unit = self.nvcc.unit;
        self.said(arch)?;
        let preprocessed = self.get(arch)?;
        let text = preprocessed.for_building.get_or_init(|| {
            let is_linked = unit.options.link != Link::None;
            let holder = if is_linked { Holder::HostVariable } else { Holder::DeviceFunction };
            let with_holders = (!unit.instances.is_empty())
                .then(|| wrapper::with_holders(&preprocessed.bytes, holder));
            let bytes = with_holders.as_ref().unwrap_or(&preprocessed.bytes);
            Arc::new(match unit.options.debug {
                DebugInfo::None => Text::compact(bytes, &self.nvcc),
                DebugInfo::Lines | DebugInfo::Full => Text::exact(bytes),
            })
        });
        Ok(text.clone())
    }

    /// PTX, or for a link-time optimised build a fatbin of IR.
    pub fn build(&self, arch: Arch) -> Result<Entry<Notes>> {
        let env = self.nvcc.services.env;
        let text = self.for_building(arch)?;
        let notes = |said| Ok(Notes::new(self.said(arch)?.and(text.restore(said)), env));
        let restore = |error| text.restore_error(error);
        if self.nvcc.unit.options.link == Link::Optimised {
            let Entry { facts, blob } = self.build_ir(&text, arch).map_err(restore)?;
            return Ok(Entry { facts: notes(&facts)?, blob });
        }
        let generated = self.generator.generate(&self.nvcc, arch, &|arch| self.for_building(arch));
        let generated = generated.map_err(restore)?;
        let facts = Notes { split: generated.split, ..notes(&generated.front.said)? };
        Ok(Entry { facts, blob: generated.ptx.clone() })
    }

    fn build_ir(&self, text: &Text, arch: Arch) -> Result<Entry<Said>> {
        let Nvcc { unit, services, .. } = self.nvcc;
        // nvcc's other steps for it depend on no more than cicc does.
        let cicc = Cicc::new(&self.nvcc, arch, Purpose::Build)?;
        let key = Key::new("ir").with(&cicc.settings()?.digest()).with(&unit.options.flags);
        services.cache.pure(key.with(&text.code), || {
            services.runner.run(unit.job(Some(Target::Nvidia(arch)), Stage::Compile), |scratch| {
                let mut command = self.nvcc.command(scratch)?;
                command.args(self.nvcc.build_options()).args(["-fatbin", &gencode(arch, "lto")]);
                // Names with internal linkage have the file's name in them.
                command.args(["-Xcicc", "--orig_src_file_name,unit.cu"]);
                command.arg(scratch.write("unit.cup", &*text.code)?);
                command.arg("-o").arg(scratch.path().join("unit.out"));
                let finished = services.run_step(&mut command, scratch)?;
                let said = self.nvcc.check(&self.nvcc.ran(finished, scratch), Some(arch))?;
                Ok(Entry::new(said, scratch.read_code("unit.out")?))
            })
        })
    }

    /// Gives `work` what the front end wrote: in the real compile if the target is built, and otherwise
    /// in a run of its own.
    pub fn with_front_end<T>(&self, arch: Arch, work: &dyn Fn(FrontEnd) -> T) -> Result<T> {
        let text = self.for_building(arch)?;
        let is_built = self.nvcc.unit.targets.builds(arch);
        let cicc =
            Cicc::new(&self.nvcc, arch, if is_built { Purpose::Build } else { Purpose::Describe })?;
        let front = if is_built {
            let generated =
                self.generator.generate(&self.nvcc, arch, &|arch| self.for_building(arch));
            generated.map(|generated| generated.front.clone())
        } else {
            cicc.run(&text.code).map(|(entry, _)| Arc::new(entry.facts))
        };
        let front = front.map_err(|error| text.restore_error(error))?;
        Ok(work(FrontEnd {
            text: &String::from_utf8_lossy(&text.code),
            places: &text.places,
            lowered: &front.lowered,
            stub: &front.stub,
            is_char_signed: cicc.is_char_signed(),
        }))
    }

    /// An unoptimised compile for its debug info, with this C++ appended.
    pub fn debug(&self, arch: Arch, probe: &str) -> Result<Entry<Notes>> {
        let env = self.nvcc.services.env;
        self.said(arch)?;
        let preprocessed = self.get(arch)?;
        let text = Text::compact(&preprocessed.bytes, &self.nvcc);
        let code = self.for_debugging(&text.code, probe);
        let blob = if probe.is_empty() {
            let result = self.debug_as_leader_or_itself(&preprocessed, &code, arch);
            result.map_err(|error| text.restore_error(error))?
        } else {
            self.compile(&code, self.generator_for(&preprocessed, arch), Purpose::Probe)?
        };
        Ok(Entry { facts: Notes { places: text.places, ..Notes::new(Said::default(), env) }, blob })
    }

    fn for_debugging(&self, text: &[u8], probe: &str) -> Vec<u8> {
        // Debug info leaves out an unused parameter that has this attribute.
        let mut text = formats::replace(text, &attribute("grid_constant"), "");
        if !self.nvcc.unit.instances.is_empty() {
            text = wrapper::with_holders(&text, Holder::DeviceVariable);
        }
        if !probe.is_empty() {
            // The preprocessor has run already, so the probe's keywords are expanded here.
            let probe = probe.replace("__host__", &attribute("host"));
            let probe = probe.replace("__device__", &attribute("device"));
            text.extend_from_slice(format!("# 1 \"{PROBE_FILE}\"\n{probe}").as_bytes());
        }
        text
    }

    /// A target's text may have code that the leading target refuses.
    fn debug_as_leader_or_itself(
        &self,
        preprocessed: &Preprocessed,
        code: &[u8],
        arch: Arch,
    ) -> Result<Blob> {
        let generator = self.generator_for(preprocessed, arch);
        match self.compile(code, generator, Purpose::Debug) {
            Err(error) if error.is_refusal() && generator != arch => {
                preprocessed.needs_own_target.store(true, Ordering::Relaxed);
                self.compile(code, arch, Purpose::Debug)
            }
            result => result,
        }
    }

    /// The target whose code generator writes the debug info for this one's text. Blackwell has
    /// another generator than earlier GPUs, and the two describe some types differently. So the newest
    /// target leads, and describes every text that it accepts.
    fn generator_for(&self, preprocessed: &Preprocessed, arch: Arch) -> Arch {
        if preprocessed.needs_own_target.load(Ordering::Relaxed) {
            return arch;
        }
        let targets = self.nvcc.unit.targets;
        let newest_built = targets.built_for_nvidia().pop().map(|(arch, _)| arch);
        newest_built.or(targets.declared_for_nvidia().pop()).unwrap_or(arch)
    }

    fn compile(&self, code: &[u8], arch: Arch, purpose: Purpose) -> Result<Blob> {
        let (entry, _) = Cicc::new(&self.nvcc, arch, purpose)?.run(code)?;
        Ok(entry.blob)
    }
}
