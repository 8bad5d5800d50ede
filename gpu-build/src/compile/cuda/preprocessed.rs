//! A module's source is preprocessed once for each target, and every compile starts from that text.
//!
//! That is nvcc's own first step, so the program is the same. Each compile is cached by its text.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::Notes;
use super::nvcc::{Nvcc, Ran, code_options};
use crate::cache::{Digest, Entry, Key, Reading};
use crate::compile::reading::without_scratch;
use crate::compile::unit::{self, PROBE_FILE};
use crate::error::{Error, Result};
use crate::formats::compact::{Compact, LineMap, Numbering};
use crate::formats::preprocessed::attribute;
use crate::jobs::{Cost, lock};
use crate::plan::{DebugInfo, Link, sets_optimiser_level};
use crate::report::Stage;
use crate::target::{Arch, Target};

/// Stands in the text for the memory space of the variables that instantiate kernels.
const INSTANCE_SPACE: &str = "__gpu_build_instance_space";

/// The preprocessed texts of one source.
pub(super) struct Texts<'a> {
    pub nvcc: Nvcc<'a>,
    by_target: Mutex<BTreeMap<Arch, Arc<Place>>>,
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
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(super) enum Purpose {
    Build,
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
        let place = lock(&self.by_target).entry(arch).or_default().clone();
        let mut place = lock(&place);
        match &*place {
            Some(text) => Ok(text.clone()),
            None => Ok(place.insert(Arc::new(self.preprocess(arch, stage)?)).clone()),
        }
    }

    fn preprocess(&self, arch: Arch, stage: Stage) -> Result<Text> {
        let Nvcc { plan, session, .. } = self.nvcc;
        let target = Target::Nvidia(arch);
        // Every other job for this target waits for it.
        let run = session.job(plan.label(Some(&target)), stage, plan.cost(), |scratch| {
            let tail = unit::instances(plan, INSTANCE_SPACE);
            let mut command = self.nvcc.command_on_source(&unit::head(plan), &tail, scratch)?;
            command.args(["-E", &gencode(arch, "compute")]).args(code_options(plan));
            // The text goes to standard output, since nvcc removes the output file of a run that fails.
            let mut ran = self.nvcc.run(&mut command, scratch)?;
            let bytes = without_scratch(&std::mem::take(&mut ran.finished.stdout), scratch);
            match self.nvcc.check(&ran, Some(arch)) {
                Ok(_) => Ok((bytes, ran)),
                // A refusal is kept with what was read, unless a full disk may be its cause.
                Err(error) if error.is_refusal() && scratch.check_room().is_ok() => {
                    Ok((bytes, ran))
                }
                Err(error) => Err(error),
            }
        });
        let (bytes, ran) = run?;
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
        let mut entry = self.compile(&bytes, arch, Purpose::Build, self.nvcc.plan.cost())?;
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
        let bytes = self.with_instance_space(bytes, &attribute("device"));
        // Debug info leaves out an unused parameter that has this attribute.
        let mut bytes = crate::formats::replace(&bytes, &attribute("grid_constant"), "");
        let purpose = if probe.is_empty() { Purpose::Debug } else { Purpose::Probe };
        if !probe.is_empty() {
            let probe = probe.replace("__host__", &attribute("host"));
            let probe = probe.replace("__device__", &attribute("device"));
            bytes.extend(format!("# 1 \"{PROBE_FILE}\"\n{probe}").bytes());
        }
        let compile = |arch| self.compile(&bytes, arch, purpose, unit::debug_cost(self.nvcc.plan));
        let leader =
            if text.needs_own_target.load(Ordering::Relaxed) { arch } else { self.leader(arch) };
        let mut result = compile(leader);
        if probe.is_empty() && result.as_ref().is_err_and(Error::is_refusal) {
            if leader != arch {
                text.needs_own_target.store(true, Ordering::Relaxed);
                result = compile(arch);
            }
            result = result.map_err(|error| error.with_output(|output| lines.restore(output)));
        }
        let mut entry = result?;
        for warning in &mut entry.facts.said.warnings {
            *warning = lines.restore(warning);
        }
        entry.facts = Notes { said: said.and(entry.facts.said), lines, ..entry.facts };
        Ok(entry)
    }

    /// The target whose code generator writes the debug info for every target's text. Blackwell has
    /// another generator than earlier GPUs, and the two describe some types differently.
    fn leader(&self, arch: Arch) -> Arch {
        let targets = &self.nvcc.plan.targets;
        let newest_built = targets.built.keys().filter_map(Target::nvidia).next_back();
        newest_built
            .or(targets.declared.iter().filter_map(Target::nvidia).next_back())
            .unwrap_or(arch)
    }

    fn with_instance_space(&self, bytes: &[u8], space: &str) -> Vec<u8> {
        if self.nvcc.plan.instances.is_empty() {
            return bytes.to_vec();
        }
        crate::formats::replace(bytes, INSTANCE_SPACE, space)
    }

    pub fn compile(
        &self,
        text: &[u8],
        arch: Arch,
        purpose: Purpose,
        cost: Cost,
    ) -> Result<Entry<Notes>> {
        let Nvcc { plan, session, tools, .. } = self.nvcc;
        let options = &plan.options;
        let mut arguments = Vec::new();
        let stage = match purpose {
            Purpose::Build => {
                arguments.extend(code_options(plan));
                arguments.extend(options.opt_level.map(|level| format!("-Xcicc=-O{level}")));
                Stage::Compile
            }
            Purpose::Debug | Purpose::Probe => {
                arguments.push("-G".into());
                arguments.extend(matches!(purpose, Purpose::Probe).then(|| "-w".into()));
                Stage::Reflect
            }
        };
        if stage == Stage::Compile && options.link == Link::Optimised {
            arguments.extend(["-fatbin".into(), gencode(arch, "lto")]);
        } else {
            arguments.extend(["-ptx".into(), gencode(arch, "compute")]);
        }
        // Debug info in the code has absolute paths.
        let has_paths = stage == Stage::Compile && options.debug != DebugInfo::None;
        let root = has_paths.then_some(&session.env.root);
        let key = Key::new("text").with(&(tools, &plan.seed, &arguments, root, Digest::of(text)));
        let target = Target::Nvidia(arch);
        session.cache.pure(key, || {
            session.job(plan.label(Some(&target)), stage, cost, |scratch| {
                let mut command = self.nvcc.command(scratch)?;
                if let Some(flags) =
                    session.env.var("NVVM_FLAGS").filter(|_| stage == Stage::Reflect)
                {
                    let kept = flags.split_whitespace().filter(|flag| !sets_optimiser_level(flag));
                    command.env("NVVM_FLAGS", kept.collect::<Vec<_>>().join(" "));
                }
                // Names with internal linkage have the file's name in them.
                command.args(&arguments).args(["-Xcicc", "--orig_src_file_name,unit.cu"]);
                // This skips nvcc's own run of ptxas, which unoptimised code for another target would fail.
                command.args(["-Xptxas", "--version"]);
                command.arg(scratch.write("unit.cup", text)?);
                let ran = self
                    .nvcc
                    .run(command.arg("-o").arg(scratch.path().join("unit.out")), scratch)?;
                let said = self.nvcc.check(&ran, Some(arch))?;
                Ok(Entry::new(Notes::new(said, session), scratch.read_code("unit.out")?))
            })
        })
    }
}

/// `-arch=sm_90a` would also compile for plain sm_90.
fn gencode(arch: Arch, kind: &str) -> String {
    format!("-gencode=arch=compute_{arch},code={kind}_{arch}")
}
