//! What LLVM is asked for kernels in Rust, which rustc has compiled for the host's own target.
//!
//! Linking gives one module that serves every GPU. Retargeting makes one vendor's IR of that, which
//! is then compiled as any other IR is.

use std::path::PathBuf;

use model::digest::Blob;
use model::options::Ir;
use model::target::Vendor;
use model::types::{Layout, Location};
use model::{codec, encode};

/// The prefix of the symbols by which the generated crate names the instances, before their numbers.
pub(crate) const INSTANCE_PREFIX: &str = "__gpu_instance.";

pub(crate) struct Crates {
    /// What the crate of kernels is called in Rust.
    pub name: String,
    /// Files of bitcode and rlibs. Each comes before those that it depends on.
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
    /// Its modules and name, without the crate.
    pub path: Vec<String>,
    pub docs: String,
    pub location: Option<Location>,
    pub is_safe: bool,
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
    pub block: Option<[u64; 3]>,
    pub max_threads: Option<u64>,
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
    /// The type of the value, or of what it points to.
    pub element: String,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Value,
    ConstPointer,
    MutPointer,
    Slice,
    MutSlice,
    Matrix,
}

impl Parameter {
    /// Whether it is a pointer to `c_void`, for which any buffer will do.
    pub fn is_untyped(&self) -> bool {
        matches!(self.passing, Passing::ConstPointer | Passing::MutPointer)
            && self.element == "core::ffi::c_void"
    }
}

impl Kernel {
    /// Its generic arguments, as its name shows them.
    pub fn arguments(&self) -> Vec<String> {
        let show = |generic: &Generic| match generic.value {
            Some(value) if generic.ty == "bool" => (value != 0).to_string(),
            Some(value) => value.to_string(),
            None => formats::rust_names::short(&generic.ty),
        };
        self.generics.iter().map(show).collect()
    }

    /// Such as `blas::shift<f32, 64>`.
    pub fn name(&self) -> String {
        let path = self.path.join("::");
        if self.generics.is_empty() {
            path
        } else {
            format!("{path}<{}>", self.arguments().join(", "))
        }
    }

    /// The start of a message about it.
    pub fn label(&self) -> String {
        let name = self.name();
        match &self.location {
            Some(location) => format!("{location}: the kernel `{name}`"),
            None => format!("the kernel `{name}`"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Request {
    pub bitcode: Blob,
    pub kernels: Vec<Kernel>,
    pub vendor: Vendor,
    /// Those of `link_bitcode`, which are linked later, and may define what the crate declares.
    pub libraries: Vec<Ir>,
    /// Whether a product and a sum may become one operation.
    pub fuses_products: bool,
}

pub(crate) type Retargeted = Vec<u8>;

codec!(struct Kernel {
    symbol, function, path, docs, location, is_safe, generics, parameters, block, max_threads,
});
codec!(struct Generic { name, ty, value });
codec!(struct Parameter { name, spelling, passing, element, layout });
codec!(
    enum Passing {
        Value,
        ConstPointer,
        MutPointer,
        Slice,
        MutSlice,
        Matrix,
    }
);
encode!(struct Request { bitcode, kernels, vendor, libraries, fuses_products });
