//! Modules and their kernels: the tables that generated code fills in, and loading what they list.
//!
//! A [`Module`] lists its kernels and each [`Kernel`] names its module, so the two share a folder.

mod images;
mod kernel;
mod loaded;
mod names;
#[allow(missing_docs, reason = "only generated code uses it")]
mod not_built;

use std::fmt;

use images::Libraries;
pub use kernel::{Kernel, KernelTable};
pub use not_built::{ValueKind, not_built};

use crate::error::Error;
use crate::object::{Format, Object};
use crate::stream::Context;

/// The kernels and code of one source. Generated code has one, named `MODULE`, for each.
pub struct Module {
    table: ModuleTable,
    libraries: Libraries,
}

#[allow(missing_docs, reason = "only generated code uses it")]
pub struct ModuleTable {
    pub name: &'static str,
    /// The CUDA release that compiled it.
    pub toolkit: Option<(u32, u32)>,
    /// The module's own `archs` or `min_arch`, as text for messages.
    pub requirement: Option<&'static str>,
    /// What the driver may be given: one fatbin, or else each cubin and PTX, and each of AMD's code objects.
    pub images: &'static [Image],
    pub objects: &'static [Object],
    /// Sorted by name.
    pub kernels: &'static [&'static Kernel],
}

#[allow(missing_docs, reason = "only generated code uses it")]
pub struct Image {
    pub bytes: &'static [u8],
    /// The indices in `ModuleTable::objects` of the objects inside.
    pub objects: &'static [usize],
}

impl Module {
    pub(crate) const fn new(table: ModuleTable) -> Self {
        Self { table, libraries: Libraries::new() }
    }

    /// The module's path in the generated code, such as `blas` or `attention::decode`.
    pub fn name(&self) -> &'static str {
        self.table.name
    }

    /// Every kernel, template instances and overloads included, sorted by name.
    pub fn kernels(&self) -> &'static [&'static Kernel] {
        self.table.kernels
    }

    /// What was compiled and embedded. Empty if the build's target list left this module out.
    pub fn objects(&self) -> &'static [Object] {
        self.table.objects
    }

    /// The bytes that this module adds to a program that launches its kernels.
    pub fn embedded_bytes(&self) -> usize {
        self.table.images.iter().map(|image| image.bytes.len()).sum()
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = &[u8]> {
        self.table.images.iter().map(|image| image.bytes)
    }

    /// The bytes that a custom target of this name made for the module.
    pub fn image(&self, target: &str) -> Option<&'static [u8]> {
        let is_wanted = |index: &usize| {
            let object = &self.objects()[*index];
            object.format == Format::Custom && object.target.to_string() == target
        };
        let image = self.table.images.iter().find(|image| image.objects.iter().any(is_wanted))?;
        Some(image.bytes)
    }

    /// Loads every kernel that the context's device has, so that no first launch waits for it.
    ///
    /// # Errors
    /// [`Error::NoImage`] if the module has no code for the device.
    pub fn preload(&self, context: &impl Context) -> Result<(), Error> {
        for kernel in self.table.kernels {
            match kernel.preload(context) {
                Ok(()) | Err(Error::Unavailable { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("name", &self.name())
            .field("objects", &self.objects())
            .field("kernels", &self.kernels().len())
            .finish()
    }
}
