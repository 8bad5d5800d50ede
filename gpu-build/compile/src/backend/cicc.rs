//! Preprocessed CUDA becomes PTX, by cicc, which is nvcc's front end and optimiser.

use std::process::Command;

use formats::dry_run;
use model::codec;
use model::digest::Digest;
use model::error::Result;
use model::options::DebugInfo;
use model::target::{Arch, Target};
use services::cache::{Entry, Key};
use services::jobs::{Cost, Job, Stage};
use services::scratch::Scratch;
use services::toolkit::Tool;

use super::messages::Said;
use super::nvcc::{Invocation, Nvcc};
use crate::unit::cost_of;

const INPUT: &str = "unit.cup";
const PTX: &str = "unit.ptx";
const LOWERED: &str = "unit.cudafe1.gpu";
pub(crate) const STUB: &str = "unit.cudafe1.stub.c";
/// The stub includes this file.
pub(crate) const FATBIN_AS_C: &str = "unit.fatbin.c";
pub(crate) const MODULE_ID: &str = "unit.module_id";

/// Why a text is compiled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// For the real code.
    Build,
    /// For what the front end writes. The optimiser does not run.
    Describe,
    /// For debug info.
    Debug,
    /// As `Debug`, without warnings, which would look like the probe's errors.
    Probe,
}

/// What comes with the PTX. Its files and lines are those of the text that was compiled.
pub(crate) struct Front {
    pub said: Said,
    /// The device code as C.
    pub lowered: String,
    /// The host's functions that register and launch the kernels.
    pub stub: String,
}

codec!(struct Front { said, lowered, stub });

pub(crate) struct Cicc<'a> {
    pub nvcc: &'a Nvcc<'a>,
    pub arch: Arch,
    purpose: Purpose,
    invocation: Invocation,
    /// It is in the names of what has internal linkage. Without it, cicc makes one up.
    module_id: Option<&'a str>,
}

impl<'a> Cicc<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, arch: Arch, purpose: Purpose) -> Result<Self> {
        const SYNTAX_ONLY: &str = "--fdevice-syntax-only";
        // Without it, debug info leaves out an unused parameter of more than 128 bytes.
        const KEEPS_PARAMETERS: &str = "-Xcicc=--no-opt-byval";
        let options = match purpose {
            Purpose::Build => nvcc.build_options(),
            Purpose::Describe if nvcc.services.cuda()?.takes(Tool::Nvcc, SYNTAX_ONLY) => {
                vec![SYNTAX_ONLY.into()]
            }
            Purpose::Describe | Purpose::Debug => vec!["-G".into(), KEEPS_PARAMETERS.into()],
            Purpose::Probe => vec!["-G".into(), KEEPS_PARAMETERS.into(), "-w".into()],
        };
        Ok(Self { nvcc, arch, purpose, invocation: nvcc.cicc(arch, &options)?, module_id: None })
    }

    /// For device code that must agree with host code.
    pub fn with_module_id(mut self, module_id: &'a str) -> Self {
        self.invocation.arguments.retain(|argument| argument != "--gen_module_id_file");
        Self { module_id: Some(module_id), ..self }
    }

    pub fn is_char_signed(&self) -> bool {
        !self.invocation.arguments.iter().any(|argument| argument == "--unsigned_chars")
    }

    /// Debug info in the real code has absolute paths.
    fn has_paths(&self) -> bool {
        self.purpose == Purpose::Build && self.nvcc.unit.options.debug != DebugInfo::None
    }

    /// All that the result depends on, besides the text.
    pub fn settings(&self) -> Result<Key> {
        let services = self.nvcc.services;
        Ok(Key::new("cicc")
            .with(&services.cuda()?.identity)
            .with(&self.invocation.arguments)
            .with(&self.module_id)
            .with(&self.nvcc.unit.options.is_verbose)
            .with(&self.has_paths().then_some(&services.env.root)))
    }

    /// With the digest of the entry's key.
    pub fn run(&self, text: &[u8]) -> Result<(Entry<Front>, Digest)> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let target = Target::Nvidia(self.arch);
        let job = match self.purpose {
            Purpose::Build => {
                let cost = Cost(cost_of(unit.source).0 + text.len() as u64);
                Job { cost, ..unit.job(Some(target), Stage::Compile) }
            }
            _ => unit.debug_job(target),
        };
        let key = self.settings()?.with(&Digest::of(text));
        let digest = key.digest();
        let compile = || services.runner.run(job, |scratch| self.compile(text, scratch));
        Ok((services.cache.pure(key, compile)?, digest))
    }

    fn compile(&self, text: &[u8], scratch: &Scratch) -> Result<Entry<Front>> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        scratch.write(INPUT, text)?;
        if let Some(module_id) = self.module_id {
            scratch.write(MODULE_ID, module_id)?;
        }
        let finished = if self.has_paths() {
            services.run_step(&mut self.command_in_root(scratch), scratch)?
        } else {
            let mut command = self.invocation.command();
            let is_whole = || scratch.read_code(PTX).is_ok() && scratch.read(LOWERED).is_ok();
            let tools = self.settings()?.digest();
            services.run_shared_step(
                command.current_dir(scratch.path()),
                tools,
                &is_whole,
                scratch,
            )?
        };
        let mut said = self.nvcc.check(&self.nvcc.ran(finished, scratch), Some(self.arch))?;
        if unit.options.is_verbose {
            said.log.push(format!(
                "{}cicc {}",
                dry_run::PREFIX,
                self.invocation.arguments.join(" ")
            ));
        }
        let is_for_debug_info = matches!(self.purpose, Purpose::Debug | Purpose::Probe);
        let text_of = |name| -> Result<String> {
            let bytes = if is_for_debug_info { Vec::new() } else { scratch.read(name)? };
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let front = Front { said, lowered: text_of(LOWERED)?, stub: text_of(STUB)? };
        Ok(Entry::new(front, scratch.read_code(PTX)?))
    }

    /// cicc makes the sources' paths absolute from its working folder.
    fn command_in_root(&self, scratch: &Scratch) -> Command {
        let mut invocation = self.invocation.clone();
        for argument in &mut invocation.arguments {
            if argument.starts_with("unit.") && !matches!(&**argument, "unit.cu" | FATBIN_AS_C) {
                *argument = scratch.path().join(&argument).to_string_lossy().into_owned();
            }
        }
        invocation.command()
    }
}
