//! A module: the kernels of one source, and the images that hold their code.

use std::fmt;

use cudarc::driver::CudaContext;

use crate::load::Libraries;
use crate::{Error, Kernel, Target};

/// The kernels and code of one source. Generated code has one, named `MODULE`, for each.
pub struct Module {
    pub(crate) table: ModuleTable,
    pub(crate) libraries: Libraries,
}

#[doc(hidden)]
pub struct ModuleTable {
    pub name: &'static str,
    /// The CUDA release that compiled it.
    pub toolkit: Option<(u32, u32)>,
    /// The module's own `archs` or `min_arch`, as text for messages.
    pub requirement: Option<&'static str>,
    /// What the driver may be given: one fatbin, or else each cubin and PTX.
    pub images: &'static [Image],
    pub objects: &'static [Object],
    /// Sorted by name.
    pub kernels: &'static [&'static Kernel],
}

#[doc(hidden)]
pub struct Image {
    pub bytes: &'static [u8],
    /// The indices in `ModuleTable::objects` of the objects inside.
    pub objects: &'static [usize],
}

/// One compiled form of a module for one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// What it was compiled for.
    pub target: Target,
    /// What kind of code it is.
    pub format: Format,
    /// The options that its code generator was given.
    pub options: &'static str,
}

impl Object {
    #[doc(hidden)]
    pub const fn new(target: Target, format: Format, options: &'static str) -> Self {
        Self { target, format, options }
    }
}

/// Displays as in a target list: `sm_90` for machine code, `compute_90` for PTX.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.to_string();
        match self.format {
            Format::Ptx => f.pad(&target.replacen("sm_", "compute_", 1)),
            Format::Bitcode => f.pad(&format!("{target} bitcode")),
            _ => f.pad(&target),
        }
    }
}

/// The kind of code in an [`Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NVIDIA machine code.
    Cubin,
    /// NVIDIA's virtual assembly, which the driver compiles when it is loaded.
    Ptx,
    /// LLVM bitcode.
    Bitcode,
    /// An AMD code object.
    Hsaco,
    /// The output of a target that another crate added.
    Custom,
}

impl Module {
    /// # Safety
    /// Each image is a whole fatbin, cubin or NUL-terminated PTX, aligned to 8 bytes if it is not
    /// PTX, and holds the objects that it lists. The driver is given no length to check.
    #[doc(hidden)]
    pub const unsafe fn new(table: ModuleTable) -> Self {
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

    /// The bytes that a custom target of this name made for the module.
    pub fn image(&self, target: &str) -> Option<&'static [u8]> {
        let is_wanted = |object: &Object| {
            object.format == Format::Custom && object.target.to_string() == target
        };
        let holds_it =
            |image: &&Image| image.objects.iter().any(|&index| is_wanted(&self.objects()[index]));
        self.table.images.iter().find(holds_it).map(|image| image.bytes)
    }

    /// Finds a kernel by a name chosen at run time. It needs no GPU.
    ///
    /// The name is the kernel's [`name`](Kernel::name), its C++ name with or without parameter
    /// types (`ns::scale<float>`, `add(float*, int)`), or its [`symbol`](Kernel::symbol).
    ///
    /// # Errors
    /// [`Error::UnknownKernel`], with the nearest names.
    pub fn kernel(&self, name: &str) -> Result<&'static Kernel, Error> {
        let kernels = self.table.kernels;
        if let Ok(index) = kernels.binary_search_by(|kernel| kernel.name().cmp(name)) {
            return Ok(kernels[index]);
        }
        let matches: Vec<_> = kernels.iter().filter(|k| k.answers_to(name)).collect();
        let similar = match matches.as_slice() {
            [kernel] => return Ok(kernel),
            [] => self.names_near(name),
            overloads => overloads.iter().map(|kernel| kernel.name()).collect(),
        };
        Err(Error::UnknownKernel { module: self.name(), name: name.to_owned(), similar })
    }

    fn names_near(&self, name: &str) -> Vec<&'static str> {
        let mut near: Vec<_> = (self.table.kernels.iter())
            .map(|kernel| (strsim::jaro_winkler(name, kernel.name()), kernel.name()))
            .filter(|(score, candidate)| *score > 0.8 || candidate.contains(name))
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        near.into_iter().take(3).map(|(_, name)| name).collect()
    }

    /// Loads every kernel that the context's device has, so that no first launch waits for it.
    ///
    /// # Errors
    /// [`Error::NoImage`] if the module has no code for the device.
    pub fn preload(&self, context: &CudaContext) -> Result<(), Error> {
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
