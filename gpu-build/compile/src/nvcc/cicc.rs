//! Runs cicc, which is nvcc's front end and optimiser, on preprocessed CUDA.

use std::process::Command;

use formats::dry_run::PREFIX;
use model::codec;
use model::digest::{Blob, Digest};
use model::error::Result;
use model::options::DebugInfo;
use model::target::{Arch, Target};
use services::cache::{Entry, Key};
use services::jobs::{Cost, Job, Stage};
use services::scratch::Scratch;
use services::toolkit::Tool;

use super::driver::{KEEPS_PARAMETERS, Nvcc};
use super::invocation::Invocation;
use super::shortcuts::lowered::syntax::{Hazard, Lowered};
use super::shortcuts::steps::{FATBIN_AS_C, INPUT, LOWERED, MODULE_ID, PTX, STUB, Steps};
use crate::backend::messages::Diagnostics;
use crate::unit::cost_of;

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

/// What cicc writes beside the PTX. Its files and lines are those of the text that was compiled.
pub(crate) struct SideOutput {
    pub diagnostics: Diagnostics,
    /// The kernels' and variables' declarations in lowered C. It is empty if that could not be read.
    pub declarations: String,
    /// The host's functions that register and launch the kernels.
    pub stub: String,
    /// What stands in the way of a split, if the run was asked to look.
    pub hazard: Hazard,
}

codec!(struct SideOutput { diagnostics, declarations, stub, hazard });

#[derive(Clone)]
pub(crate) struct Cicc<'a> {
    pub nvcc: &'a Nvcc<'a>,
    pub arch: Arch,
    purpose: Purpose,
    invocation: Invocation,
    /// It is in the names of what has internal linkage. Without it, cicc makes one up.
    module_id: Option<&'a str>,
    /// Whether the output has the sources' paths, which cicc makes absolute from its working folder.
    pub has_paths: bool,
    pub looks_for_hazards: bool,
}

impl<'a> Cicc<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, arch: Arch, purpose: Purpose) -> Result<Self> {
        const SYNTAX_ONLY: &str = "--fdevice-syntax-only";
        let options = match purpose {
            Purpose::Build => nvcc.build_options(),
            Purpose::Describe if nvcc.toolkit.takes(Tool::Nvcc, SYNTAX_ONLY) => {
                vec![SYNTAX_ONLY.into()]
            }
            Purpose::Describe | Purpose::Debug => vec!["-G".into(), KEEPS_PARAMETERS.into()],
            Purpose::Probe => vec!["-G".into(), KEEPS_PARAMETERS.into(), "-w".into()],
        };
        Ok(Self {
            nvcc,
            arch,
            purpose,
            invocation: Steps::new(nvcc, arch, &options)?.cicc,
            module_id: None,
            has_paths: purpose == Purpose::Build && nvcc.unit.options.debug != DebugInfo::None,
            looks_for_hazards: false,
        })
    }

    /// Sets the ID, for device code that must agree with host code.
    pub fn with_module_id(mut self, module_id: &'a str) -> Self {
        self.invocation.arguments.retain(|argument| argument != "--gen_module_id_file");
        Self { module_id: Some(module_id), ..self }
    }

    pub fn is_char_signed(&self) -> bool {
        let last = self.invocation.arguments.iter().rfind(|one| one.ends_with("signed_chars"));
        last.is_none_or(|option| option != "--unsigned_chars")
    }

    /// Whether lowered C is wanted for the launchers. A library's source, which has an ID, has none.
    fn keeps_declarations(&self) -> bool {
        let is_for_debug_info = matches!(self.purpose, Purpose::Debug | Purpose::Probe);
        self.nvcc.unit.options.has_launchers && self.module_id.is_none() && !is_for_debug_info
    }

    /// All that cicc's own files depend on, besides the text.
    fn command_key(&self) -> Key {
        Key::new("cicc")
            .with(&self.nvcc.toolkit.identity)
            .with(&self.invocation.arguments)
            .with(&self.module_id)
            .with(&self.has_paths.then_some(&self.nvcc.services.env.root))
    }

    /// All that the result of a run depends on, besides the text.
    pub fn key(&self) -> Key {
        let asked =
            [self.nvcc.unit.options.is_verbose, self.keeps_declarations(), self.looks_for_hazards];
        self.nvcc.services.cache.with_own_code(self.command_key()).with(&asked)
    }

    /// Gives the PTX, and the digest under which the cache has it.
    pub fn run(&self, text: &Blob) -> Result<(Entry<SideOutput>, Digest)> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let target = Target::Nvidia(self.arch);
        let job = match self.purpose {
            Purpose::Build => {
                let cost = Cost(cost_of(unit.source).0 + text.len() as u64);
                Job { cost, ..unit.job(Some(target), Stage::Compile) }
            }
            _ => unit.debug_job(target),
        };
        let key = self.key().with(text);
        let digest = key.digest();
        let compile = || services.runner.run(job, |scratch| self.compile(text, scratch));
        Ok((services.cache.pure(key, compile)?, digest))
    }

    fn compile(&self, text: &[u8], scratch: &Scratch) -> Result<Entry<SideOutput>> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        scratch.write(INPUT, text)?;
        if let Some(module_id) = self.module_id {
            scratch.write(MODULE_ID, module_id)?;
        }
        let finished = if self.has_paths {
            services.run_step(&mut self.command_in_root(scratch), scratch)?
        } else {
            let mut command = self.invocation.command();
            command.current_dir(scratch.path());
            let is_whole = || scratch.read_code(PTX).is_ok() && scratch.read(STUB).is_ok();
            services.run_shared_step(
                &mut command,
                self.command_key().digest(),
                &is_whole,
                scratch,
            )?
        };
        let mut diagnostics =
            self.nvcc.check(&self.nvcc.record(finished, scratch), Some(self.arch))?;
        if unit.options.is_verbose {
            diagnostics.log.push(format!("{PREFIX}cicc {}", self.invocation.arguments.join(" ")));
        }

        let is_read = self.keeps_declarations() || self.looks_for_hazards;
        let bytes = is_read.then(|| scratch.read(LOWERED).ok()).flatten().unwrap_or_default();
        let stub = String::from_utf8_lossy(&scratch.read(STUB)?).into_owned();
        let lowered = str::from_utf8(&bytes).ok().and_then(Lowered::read);
        let lowered = lowered.filter(|lowered| lowered.agrees_with(&stub));
        let declarations =
            lowered.as_ref().filter(|_| self.keeps_declarations()).map(Lowered::declarations);
        let hazard = lowered.as_ref().filter(|_| self.looks_for_hazards).map(Lowered::hazard);
        let output = SideOutput {
            diagnostics,
            declarations: declarations.unwrap_or_default(),
            stub,
            hazard: hazard.unwrap_or(Hazard::Unknown),
        };
        Ok(Entry::new(output, scratch.read_code(PTX)?))
    }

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
