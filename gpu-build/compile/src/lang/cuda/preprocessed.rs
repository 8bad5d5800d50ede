//! A module's source is preprocessed once for each target, and every compile starts from that text.
//!
//! That is nvcc's own first step, so the program is the same. Each compile is cached by its text.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use formats::appended::PROBE_FILE;
use formats::command_line::sets_optimiser_level;
use formats::compact::{Compact, LineMap, Numbering};
use formats::preprocessed::attribute;
use model::digest::Digest;
use model::error::{Result, Verdict};
use model::options::{DebugInfo, Link};
use model::target::{Arch, Target};
use services::cache::{Entry, Key, Reading};
use services::jobs::{Cost, Job, Stage};
use services::lock;
use services::scratch::Scratch;

use super::notes::Notes;
use crate::backend::nvcc::{Nvcc, Ran, code_options, gencode};
use crate::backend::reading::without_scratch;
use crate::backend::wrapper;
use crate::unit::cost_of;

/// Stands in the text for the memory space of the variables that instantiate kernels.
const INSTANCE_SPACE: &str = "__gpu_build_instance_space";

/// The preprocessed texts of one source.
pub(super) struct Texts<'a> {
    pub nvcc: Nvcc<'a>,
    by_target: Mutex<Vec<(Arch, Arc<Place>)>>,
}

/// Whoever finds it empty runs the preprocessor, while the others wait.
type Place = Mutex<Option<Arc<Text>>>;

/// What the preprocessor wrote, also if it then refused the source.
pub(super) struct Text {
    bytes: Vec<u8>,
    ran: Ran,
    pub reading: Reading,
    dense: OnceLock<Option<Compact>>,
    /// Set once its debug compile has been refused for the leading target.
    needs_own_target: AtomicBool,
}

impl Text {
    /// `None` where the program could tell the difference.
    pub fn compact(&self, numbering: Numbering) -> Option<Compact> {
        Compact::read(std::str::from_utf8(&self.bytes).ok()?, numbering)
    }

    pub fn for_reading(&self) -> Arc<str> {
        String::from_utf8_lossy(&self.bytes).into()
    }
}

/// Why a text is compiled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// For the real code, which is a job of this cost.
    Build(Cost),
    /// For debug info.
    Debug,
    /// As `Debug`, without warnings, which would look like the probe's errors.
    Probe,
}

impl<'a> Texts<'a> {
    pub fn new(nvcc: Nvcc<'a>) -> Self {
        Self { nvcc, by_target: Mutex::default() }
    }

    pub fn get(&self, arch: Arch) -> Result<Arc<Text>> {
        self.get_as(arch, Stage::Preprocess)
    }

    /// The stage is what the report calls the run, if one is needed.
    pub fn get_as(&self, arch: Arch, stage: Stage) -> Result<Arc<Text>> {
        let place = self.place(arch);
        let mut place = lock(&place);
        match &*place {
            Some(text) => Ok(text.clone()),
            None => Ok(place.insert(Arc::new(self.preprocess(arch, stage)?)).clone()),
        }
    }

    fn place(&self, arch: Arch) -> Arc<Place> {
        let mut places = lock(&self.by_target);
        if let Some((_, place)) = places.iter().find(|(known, _)| *known == arch) {
            return place.clone();
        }
        let place = Arc::default();
        places.push((arch, Arc::clone(&place)));
        place
    }

    fn preprocess(&self, arch: Arch, stage: Stage) -> Result<Text> {
        let Nvcc { unit, services, .. } = self.nvcc;
        let job = unit.job(Some(Target::Nvidia(arch)), stage);
        let (bytes, ran) = services.runner.run(job, |scratch| {
            let tail = wrapper::tail(unit.instances, INSTANCE_SPACE);
            let mut command = self.nvcc.command_on_source(&wrapper::head(unit), &tail, scratch)?;
            // The text goes to standard output, since nvcc removes the output file of a run that fails.
            command.args(["-E", &gencode(arch, "compute")]).args(code_options(unit.options));
            let mut ran = self.nvcc.run(&mut command, scratch)?;
            let bytes = without_scratch(&std::mem::take(&mut ran.finished.stdout), scratch);
            match self.nvcc.check(&ran, Some(arch)) {
                // A refusal is kept with what was read, unless a full disk may be its cause.
                Err(error) if !error.is_refusal() || scratch.check_room().is_err() => Err(error),
                _ => Ok((bytes, ran)),
            }
        })?;
        let reading = self.nvcc.reading(&ran, &bytes)?;
        Ok(Text {
            bytes,
            ran,
            reading,
            dense: OnceLock::new(),
            needs_own_target: AtomicBool::new(false),
        })
    }

    /// The whole source.
    pub fn build(&self, arch: Arch) -> Result<Entry<Notes>> {
        let text = self.get(arch)?;
        let said = self.nvcc.check(&text.ran, Some(arch))?;
        // A host variable instantiates the kernel, and leaves nothing in the device code.
        let bytes = self.with_instance_space(&text.bytes, "");
        let mut entry =
            self.compile(&bytes, arch, Purpose::Build(cost_of(self.nvcc.unit.source)))?;
        entry.facts.said = said.and(entry.facts.said);
        Ok(entry)
    }

    /// It starts from the compact text, so that after an edit to comments only the line numbers are
    /// worked out again.
    pub fn debug(&self, arch: Arch, probe: &str) -> Result<Entry<Notes>> {
        let text = self.get(arch)?;
        let said = self.nvcc.check(&text.ran, Some(arch))?;
        let (bytes, lines) = match text.dense.get_or_init(|| text.compact(Numbering::Dense)) {
            Some(compact) => (compact.text.as_bytes(), compact.lines.clone()),
            None => (&text.bytes[..], LineMap::default()),
        };
        let bytes = self.for_debugging(bytes, probe);
        let mut entry = if probe.is_empty() {
            let result = self.debug_as_leader_or_itself(&text, &bytes, arch);
            result.map_err(|error| error.with_output(&|output| lines.restore(output)))?
        } else {
            self.compile(&bytes, self.generator_for(&text, arch), Purpose::Probe)?
        };
        for warning in &mut entry.facts.said.warnings {
            *warning = lines.restore(warning);
        }
        entry.facts.said = said.and(entry.facts.said);
        entry.facts.lines = lines;
        Ok(entry)
    }

    fn for_debugging(&self, text: &[u8], probe: &str) -> Vec<u8> {
        let text = self.with_instance_space(text, &attribute("device"));
        // Debug info leaves out an unused parameter that has this attribute.
        let mut text = formats::replace(&text, &attribute("grid_constant"), "");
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
        text: &Text,
        bytes: &[u8],
        arch: Arch,
    ) -> Result<Entry<Notes>> {
        let generator = self.generator_for(text, arch);
        match self.compile(bytes, generator, Purpose::Debug) {
            Err(error) if error.is_refusal() && generator != arch => {
                text.needs_own_target.store(true, Ordering::Relaxed);
                self.compile(bytes, arch, Purpose::Debug)
            }
            result => result,
        }
    }

    /// The target whose code generator writes the debug info for this one's text. Blackwell has
    /// another generator than earlier GPUs, and the two describe some types differently. So the newest
    /// target leads, and describes every text that it accepts.
    fn generator_for(&self, text: &Text, arch: Arch) -> Arch {
        if text.needs_own_target.load(Ordering::Relaxed) {
            return arch;
        }
        let targets = self.nvcc.unit.targets;
        let newest_built = targets.built_for_nvidia().pop().map(|(arch, _)| arch);
        newest_built.or(targets.declared_for_nvidia().pop()).unwrap_or(arch)
    }

    fn with_instance_space(&self, bytes: &[u8], space: &str) -> Vec<u8> {
        if self.nvcc.unit.instances.is_empty() {
            return bytes.to_vec();
        }
        formats::replace(bytes, INSTANCE_SPACE, space)
    }

    pub fn compile(&self, text: &[u8], arch: Arch, purpose: Purpose) -> Result<Entry<Notes>> {
        let Nvcc { unit, services, tools, .. } = self.nvcc;
        let target = Target::Nvidia(arch);
        let job = match purpose {
            Purpose::Build(cost) => Job { cost, ..unit.job(Some(target), Stage::Compile) },
            Purpose::Debug | Purpose::Probe => unit.debug_job(target),
        };
        let arguments = self.arguments(arch, purpose);
        // Debug info in the real code has absolute paths.
        let has_paths = job.stage == Stage::Compile && unit.options.debug != DebugInfo::None;
        let key = Key::new("text")
            .with(&tools)
            .with(&unit.seed)
            .with(&arguments)
            .with(&has_paths.then_some(&services.env.root))
            .with(&Digest::of(text));
        services.cache.pure(key, || {
            services.runner.run(job, |scratch| {
                let mut command = self.command(&arguments, purpose, scratch)?;
                command.arg(scratch.write("unit.cup", text)?);
                command.arg("-o").arg(scratch.path().join("unit.out"));
                let said = self.nvcc.check(&self.nvcc.run(&mut command, scratch)?, Some(arch))?;
                Ok(Entry::new(Notes::new(said, services.env), scratch.read_code("unit.out")?))
            })
        })
    }

    fn arguments(&self, arch: Arch, purpose: Purpose) -> Vec<String> {
        let options = self.nvcc.unit.options;
        let mut arguments = match purpose {
            Purpose::Build(_) => {
                let mut arguments = code_options(options);
                arguments.extend(options.opt_level.map(|level| format!("-Xcicc=-O{level}")));
                arguments
            }
            Purpose::Debug => vec!["-G".into()],
            Purpose::Probe => vec!["-G".into(), "-w".into()],
        };
        if matches!(purpose, Purpose::Build(_)) && options.link == Link::Optimised {
            arguments.extend(["-fatbin".into(), gencode(arch, "lto")]);
        } else {
            arguments.extend(["-ptx".into(), gencode(arch, "compute")]);
        }
        arguments
    }

    fn command(
        &self,
        arguments: &[String],
        purpose: Purpose,
        scratch: &Scratch,
    ) -> Result<Command> {
        let mut command = self.nvcc.command(scratch)?;
        // `-G` sets the optimiser's level, and cicc refuses a second one.
        if let Some(flags) = self.nvcc.services.env.var("NVVM_FLAGS")
            && !matches!(purpose, Purpose::Build(_))
        {
            let kept = flags.split_whitespace().filter(|flag| !sets_optimiser_level(flag));
            command.env("NVVM_FLAGS", kept.collect::<Vec<_>>().join(" "));
        }
        // Names with internal linkage have the file's name in them.
        command.args(arguments).args(["-Xcicc", "--orig_src_file_name,unit.cu"]);
        // This skips nvcc's own run of ptxas, which unoptimised code for another target would fail.
        command.args(["-Xptxas", "--version"]);
        Ok(command)
    }
}
