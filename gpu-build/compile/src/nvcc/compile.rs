//! Turns the preprocessed texts of one CUDA source into PTX, for a module or for a library.

use std::sync::Arc;

use model::digest::Blob;
use model::error::Result;
use model::target::{Arch, Target};
use services::cache::{Entry, Key};
use services::jobs::Stage;

use super::arguments::{gencode, path_seed};
use super::cicc::{Cicc, Purpose, SideOutput};
use super::driver::Nvcc;
use super::per_arch::PerArch;
use super::shortcuts::compact::Text;
use super::shortcuts::{Shortcut, Shortcuts, shared_targets, split};
use crate::backend::messages::Diagnostics;

/// Gives the text for a target that is built.
pub(super) type TextOf<'a> = &'a (dyn Fn(Arch) -> Result<Arc<Text>> + Sync);

pub(super) struct Generated {
    pub ptx: Blob,
    pub side_output: Arc<SideOutput>,
}

/// Compiles each target once, however many threads ask for it.
pub(super) struct Generator<'a> {
    nvcc: &'a Nvcc<'a>,
    shortcuts: &'a Shortcuts,
    /// A library's host code has the same one.
    module_id: Option<String>,
    generated: PerArch<Generated>,
}

impl<'a> Generator<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, shortcuts: &'a Shortcuts, module_id: Option<String>) -> Self {
        Self { nvcc, shortcuts, module_id, generated: PerArch::default() }
    }

    /// The messages, and those of a refusal, have the places of the target's [`Text`].
    pub fn generate(&self, arch: Arch, text_of: TextOf) -> Result<Arc<Generated>> {
        self.generated.get_or_make(self.nvcc.unit, arch, &|| {
            let text = text_of(arch)?;
            let shared =
                self.shortcuts.attempt(Shortcut::SharedTargets, || self.share(arch, text_of));
            shared.map_or_else(|| self.compile(arch, &text), Ok)
        })
    }

    fn share(&self, arch: Arch, text_of: TextOf) -> Result<Generated, &'static str> {
        let code_of = |arch| Some(text_of(arch).ok()?.code.clone());
        let leader = shared_targets::leader(self.nvcc.unit.targets, arch, &code_of)?;
        let led = self.generate(leader, text_of).map_err(|_| "the older target failed")?;
        let ptx = shared_targets::retarget(&led.ptx, leader, arch)?;
        Ok(Generated { ptx, side_output: led.side_output.clone() })
    }

    fn compile(&self, arch: Arch, text: &Text) -> Result<Generated> {
        let mut cicc = Cicc::new(self.nvcc, arch, Purpose::Build)?;
        if let Some(module_id) = &self.module_id {
            cicc = cicc.with_module_id(module_id);
        }
        let Entry { facts, blob } = match self.shortcuts.allows(Shortcut::Split) {
            true => split::compile(&cicc, text, self.shortcuts)?,
            false => cicc.run(&text.code)?.0,
        };
        Ok(Generated { ptx: blob, side_output: Arc::new(facts) })
    }

    /// Makes a fatbin of IR, for link-time optimisation.
    pub fn generate_ir(&self, arch: Arch, text: &Text) -> Result<Entry<Diagnostics>> {
        let nvcc = self.nvcc;
        let Nvcc { unit, services, .. } = *nvcc;
        // nvcc's other steps for it depend on no more than cicc does.
        let cicc = Cicc::new(nvcc, arch, Purpose::Build)?;
        let key = Key::new("ir").with(&cicc.key().digest()).with(&unit.options.flags);
        services.cache.pure(key.with(&text.code), || {
            services.runner.run(unit.job(Some(Target::Nvidia(arch)), Stage::Compile), |scratch| {
                let mut command = nvcc.command(scratch)?;
                command.args(nvcc.build_options()).args(["-fatbin", &gencode(arch, "lto")]);
                // Names with internal linkage are made from the file's path and name.
                command.arg(path_seed(unit.seed)).args(["-Xcicc", "--orig_src_file_name,unit.cu"]);
                command.arg(scratch.write("unit.cup", &*text.code)?);
                command.arg("-o").arg(scratch.path().join("unit.out"));
                let finished = services.run_step(&mut command, scratch)?;
                let diagnostics = nvcc.check(&nvcc.record(finished, scratch), Some(arch))?;
                Ok(Entry::new(diagnostics, scratch.read_code("unit.out")?))
            })
        })
    }
}
