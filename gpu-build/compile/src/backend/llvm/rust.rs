//! Requests and results for Rust kernels, which rustc has compiled for the host's target.
//!
//! Linking gives one module for every GPU. Retargeting turns it into one vendor's IR, which is then
//! compiled like any other IR.

use std::path::PathBuf;

use model::digest::Blob;
use model::interface::Cover;
use model::options::Ir;
use model::target::Vendor;
use model::types::{Layout, Location};
use model::{codec, encode};

/// The generated crate exports each instance under this prefix and the instance's number.
pub(crate) const INSTANCE_PREFIX: &str = "__gpu_instance.";

pub(crate) struct Crates {
    /// The Rust name of the kernel crate.
    pub name: String,
    /// Bitcode files and rlibs. Each comes before its dependencies.
    pub files: Vec<PathBuf>,
    /// The rlib of `core`, and the other rlibs of the standard library.
    pub core: PathBuf,
    pub standard: Vec<PathBuf>,
    pub instances: usize,
    pub keeps_debug_info: bool,
}

pub(crate) struct Linked {
    pub bitcode: Vec<u8>,
    pub kernels: Vec<Kernel>,
    /// For each instance, the index of its kernel. `None` if the function is not a `#[kernel]`.
    pub instances: Vec<Option<usize>>,
}

/// A kernel as its entry describes it. Types are as `type_name` gives them.
#[derive(Clone, Default)]
pub(crate) struct Kernel {
    pub symbol: String,
    /// The symbol of the user's function.
    pub function: String,
    /// The function's path, without the crate.
    pub path: Vec<String>,
    pub docs: String,
    pub location: Option<Location>,
    pub is_safe: bool,
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
    pub block: Option<[u64; 3]>,
    pub max_threads: Option<u64>,
    pub min_blocks: Option<u64>,
    /// Whether an array in local memory is no cause for a warning.
    pub allows_local_arrays: bool,
    /// The dynamic shared memory that its rings need.
    pub ring_bytes: Option<u64>,
    /// Whether an output is shared among warpgroups.
    pub has_warpgroups: bool,
}

/// The instructions that copy and multiply tiles.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TensorCores {
    None,
    /// cp.async and mma.sync.
    Ampere,
    /// TMA and wgmma.
    Hopper,
}

#[derive(Clone)]
pub(crate) struct Generic {
    pub name: String,
    /// The argument of a type parameter, or the type of a constant.
    pub ty: String,
    pub value: Option<i128>,
}

#[derive(Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub spelling: String,
    pub passing: Passing,
    /// The type of the value, or of what it points to, as the host has it.
    pub element: String,
    /// The layout of the kernel's own element, which is so many of the host's if it is a vector.
    pub layout: Layout,
    pub lanes: Option<u64>,
    pub cover: Option<Cover>,
    /// The rows and the panels of a tile, if it is a tiled matrix. Two tensor maps then follow its sizes: for a whole tile,
    /// and for one panel.
    pub tile: Option<(u32, u32)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Value,
    ConstPointer,
    MutPointer,
    Slice,
    MutSlice,
    Matrix,
    Pitched,
    Counted,
}

impl Parameter {
    /// Whether the parameter is a pointer to `c_void`, which accepts any buffer.
    pub fn is_untyped(&self) -> bool {
        matches!(self.passing, Passing::ConstPointer | Passing::MutPointer)
            && self.element == "core::ffi::c_void"
    }
}

impl Kernel {
    pub fn needs_tensor_cores(&self) -> bool {
        self.ring_bytes.is_some()
            || self.has_warpgroups
            || self.parameters.iter().any(|one| one.tile.is_some())
    }

    pub fn runs_with(&self, cores: TensorCores) -> bool {
        cores != TensorCores::None || !self.needs_tensor_cores()
    }

    /// Formats the generic arguments as they appear in the kernel's name.
    pub fn arguments(&self) -> Vec<String> {
        let show = |generic: &Generic| match generic.value {
            Some(value) if generic.ty == "bool" => (value != 0).to_string(),
            Some(value) => value.to_string(),
            None => formats::rust_names::short(&generic.ty),
        };
        self.generics.iter().map(show).collect()
    }

    /// Formats the kernel's name, such as `blas::shift<f32, 64>`.
    pub fn name(&self) -> String {
        let path = self.path.join("::");
        if self.generics.is_empty() {
            path
        } else {
            format!("{path}<{}>", self.arguments().join(", "))
        }
    }

    /// Formats the start of a message about the kernel.
    pub fn label(&self) -> String {
        let name = self.name();
        match &self.location {
            Some(location) => format!("{location}: the kernel `{name}`"),
            None => format!("the kernel `{name}`"),
        }
    }
}

/// One vendor's IR.
pub(crate) struct Retargeted {
    pub bitcode: Vec<u8>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Request {
    pub bitcode: Blob,
    pub kernels: Vec<Kernel>,
    pub vendor: Vendor,
    pub cores: TensorCores,
    /// The libraries from `link_bitcode`. They are linked later, and may define what the crate
    /// declares.
    pub libraries: Vec<Ir>,
    /// Whether a multiplication and an addition may be fused.
    pub fuses_products: bool,
}

codec!(struct Kernel {
    symbol, function, path, docs, location, is_safe, generics, parameters, block, max_threads, min_blocks,
    allows_local_arrays, ring_bytes, has_warpgroups,
});
codec!(struct Generic { name, ty, value });
codec!(struct Parameter { name, spelling, passing, element, layout, lanes, cover, tile });
codec!(
    enum Passing {
        Value,
        ConstPointer,
        MutPointer,
        Slice,
        MutSlice,
        Matrix,
        Pitched,
        Counted,
    }
);
encode!(
    enum TensorCores {
        None,
        Ampere,
        Hopper,
    }
);
encode!(struct Request { bitcode, kernels, vendor, cores, libraries, fuses_products });
