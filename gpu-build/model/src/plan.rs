//! What is to be built. Planning makes these from the settings, and no later stage sees a setting.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::binary::Format;
use crate::digest::Blob;
use crate::options::{CompileOptions, IrOptions, Link, Linkage};
use crate::rust_crate::RustCrate;
use crate::target::Targets;
use crate::types::Type;

#[derive(Clone)]
pub struct Source {
    /// As [`shorten`](crate::paths::shorten) gives it.
    pub path: PathBuf,
    pub content: Blob,
    /// The crate that the file is the manifest of, if it was given to `rust_crate`.
    pub rust_crate: Option<Arc<RustCrate>>,
    /// Whether its module has a `custom_target`.
    pub has_custom_target: bool,
}

impl Source {
    pub fn new(path: PathBuf, content: Blob) -> Self {
        Self { path, content, rust_crate: None, has_custom_target: false }
    }
}

/// A module: device code that is embedded, with launchers.
pub struct ModulePlan {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// `path`, joined with `::`.
    pub name: String,
    /// There is at least one. Several are linked.
    pub sources: Vec<Source>,
    pub options: CompileOptions,
    pub ir: IrOptions,
    pub targets: Targets,
    pub formats: BTreeSet<Format>,
    pub section: Option<String>,
    pub instances: Vec<Instance>,
    /// The patterns given to `family`.
    pub families: Vec<String>,
    pub signatures: Vec<StatedSignature>,
}

impl ModulePlan {
    /// The first source, which stands for the module in messages.
    pub fn source(&self) -> &Source {
        &self.sources[0]
    }

    /// Whether it embeds machine code, for the targets that ask for that.
    pub fn embeds_cubins(&self) -> bool {
        self.formats.contains(&Format::Fatbin) || self.formats.contains(&Format::Cubin)
    }

    /// Whether nvlink runs. Relocatable PTX or OptiX-IR of one source is left for its loader to link.
    pub fn is_linked(&self) -> bool {
        match self.options.link {
            Link::None => false,
            Link::Separate => self.sources.len() > 1 || self.embeds_cubins(),
            Link::Optimised => true,
        }
    }
}

/// A kernel that `instantiate` or `instances` names.
#[derive(Clone, Debug)]
pub struct Instance {
    /// C++ at global scope, such as `gemm<128>`.
    pub expression: String,
    /// The name of its own launcher, which only `instantiate` gives it.
    pub rust_name: Option<String>,
}

crate::encode!(struct Instance { expression, rust_name });

impl Instance {
    /// A call that would ask for it, for messages.
    pub fn setting(&self) -> String {
        match &self.rust_name {
            Some(name) => format!("instantiate({:?}, {name:?})", self.expression),
            None => format!("instances({:?})", self.expression),
        }
    }
}

/// The parameters that `signature` gives a kernel.
pub struct StatedSignature {
    pub kernel: String,
    /// The call of the setter, for messages.
    pub setting: String,
    pub parameters: Vec<StatedParameter>,
}

pub struct StatedParameter {
    pub name: Option<String>,
    /// The type and its spelling. `None` keeps what the code says.
    pub ty: Option<(Type, String)>,
    /// The power of two after a `%`.
    pub divisor: Option<u32>,
}

/// A static library: host code with its device code, which is linked into the crate.
pub struct LibraryPlan {
    /// As the linker knows it, without `lib`.
    pub name: String,
    /// There is at least one.
    pub sources: Vec<LibrarySource>,
    /// The library's own, with the folders and the linking that any of its files adds.
    pub options: CompileOptions,
    /// Those of all its files. None is built if the library is optional, and is left out.
    pub targets: Targets,
    /// `None` if something else in the program links the CUDA runtime.
    pub runtime: Option<Linkage>,
}

pub struct LibrarySource {
    pub source: Source,
    pub dialect: Dialect,
    pub options: CompileOptions,
    pub targets: Targets,
}

/// What nvcc reads a source as.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Cuda,
    Cpp,
    C,
}
