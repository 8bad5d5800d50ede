//! The preprocessed texts of one CUDA source become PTX, for a module or for a library.
//!
//! Each result is cached by its text. Targets share a compile where that gives the same code, and a
//! source with many kernels is compiled in parts.

mod per_arch;
mod sharing;
mod split;
mod text;

use std::sync::Arc;

use model::digest::Blob;
use model::error::Result;
use model::target::Arch;

use crate::backend::cicc::{Cicc, Front, Purpose};
use crate::backend::nvcc::Nvcc;
pub(crate) use per_arch::PerArch;
pub(crate) use split::Split;
pub(crate) use text::Text;

/// Gives the text for a target that is built.
pub(crate) type Texts<'a> = &'a (dyn Fn(Arch) -> Result<Arc<Text>> + Sync);

pub(crate) struct Generated {
    pub ptx: Blob,
    pub front: Arc<Front>,
    pub split: Split,
}

#[derive(Default)]
pub(crate) struct Generator {
    /// A library's host code has the same one.
    module_id: Option<String>,
    generated: PerArch<Generated>,
}

impl Generator {
    pub fn with_module_id(module_id: String) -> Self {
        Self { module_id: Some(module_id), ..Self::default() }
    }

    /// Its messages, a refusal's too, have the places of the target's [`Text`].
    pub fn generate(&self, nvcc: &Nvcc, arch: Arch, texts: Texts) -> Result<Arc<Generated>> {
        self.generated.get_or_make(nvcc.unit, arch, &|| {
            let text = texts(arch)?;
            if let Some(leader) = sharing::leader(nvcc, arch, &text, texts)?
                && let Ok(led) = self.generate(nvcc, leader, texts)
                && let Some(ptx) = sharing::retarget(&led.ptx, leader, arch)
            {
                return Ok(Generated { ptx, front: led.front.clone(), split: led.split });
            }
            let mut cicc = Cicc::new(nvcc, arch, Purpose::Build)?;
            if let Some(module_id) = &self.module_id {
                cicc = cicc.with_module_id(module_id);
            }
            split::generate(&cicc, &text)
        })
    }
}
