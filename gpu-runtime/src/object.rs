//! The compiled forms of a module.

use std::fmt;

use crate::target::Target;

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

/// Displays as in a target list: `sm_90` for machine code, `compute_90` for PTX.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.to_string();
        match self.format {
            Format::Ptx => f.pad(&target.replacen("sm_", "compute_", 1)),
            Format::Bitcode => f.pad(&format!("{target} bitcode")),
            Format::OptixIr => f.pad(&format!("{target} OptiX-IR")),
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
    /// OptiX-IR, which only OptiX loads.
    OptixIr,
    /// The output of a target that another crate added.
    Custom,
}
