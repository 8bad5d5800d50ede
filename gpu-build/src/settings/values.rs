//! The values that options take.
//!
//! The public enums are open to new variants, so the stages work with closed ones of their own.

use model::binary;
use model::options::{AmdOptions, CompilerChoice};

/// A form in which a module is embedded. Each gives the module an accessor of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Machine code and PTX for all targets in one compressed image. The default.
    Fatbin,
    /// Machine code for each target.
    Cubin,
    /// PTX text for each target, ending in one NUL.
    Ptx,
    /// Linked and optimised LLVM bitcode for each target that LLVM compiles.
    Bitcode,
    /// A code object for each AMD target. The default for those.
    Hsaco,
    /// OptiX-IR for each target, as `nvcc --optix-ir` makes it. Only OptiX can load it.
    OptixIr,
}

impl Format {
    pub(crate) fn planned(self) -> binary::Format {
        match self {
            Self::Fatbin => binary::Format::Fatbin,
            Self::Cubin => binary::Format::Cubin,
            Self::Ptx => binary::Format::Ptx,
            Self::Bitcode => binary::Format::Bitcode,
            Self::Hsaco => binary::Format::Hsaco,
            Self::OptixIr => binary::Format::OptixIr,
        }
    }
}

/// What to do when a kernel spills registers to local memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spills {
    /// Nothing; the kernel's metadata still has the figures.
    #[default]
    Allow,
    /// A build warning for each kernel and target.
    Warn,
    /// Fail the build.
    Deny,
}

/// What compiles CUDA C++ for NVIDIA targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compiler {
    /// The compiler that defines what a source means, which is nvcc.
    #[default]
    Auto,
    /// nvcc, which needs a host compiler.
    Nvcc,
    /// NVRTC, which starts faster. It has only a part of the standard library, and other overloads of
    /// some math functions, so its program can differ from nvcc's.
    Nvrtc,
}

impl Compiler {
    pub(crate) fn planned(self) -> CompilerChoice {
        match self {
            Self::Auto | Self::Nvcc => CompilerChoice::Nvcc,
            Self::Nvrtc => CompilerChoice::Nvrtc,
        }
    }
}

/// Which of a module's targets are embedded. The API still covers all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    /// Every one.
    #[default]
    All,
    /// The first in the list, as it is written.
    First,
    /// The one at this position in the list as it is written, from 0.
    Index(usize),
    /// The one with this name, such as `sm_90` or `gfx942`.
    Target(String),
}

/// The options of AMD targets, as in MLIR's `#rocdl.target`. Its `daz` and `fast` are the
/// `ftz` and `fast_math` that every target has.
#[derive(Clone, Debug, Default)]
pub struct Rocdl(pub(crate) AmdOptions);

impl Rocdl {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the code object version: 400, 500 (the default) or 600.
    #[must_use]
    pub fn abi(self, abi: u32) -> Self {
        Self(AmdOptions { abi, ..self.0 })
    }

    /// Uses wavefronts of 64 on GPUs from gfx10 on, whose default is 32. Earlier ones have only 64.
    #[must_use]
    pub fn wave64(self, enable: bool) -> Self {
        Self(AmdOptions { wave64: Some(enable), ..self.0 })
    }

    /// Lets the math library assume that there are no infinities and NaNs.
    #[must_use]
    pub fn finite_only(self, finite_only: bool) -> Self {
        Self(AmdOptions { finite_only, ..self.0 })
    }

    /// Lets the math library trade accuracy for speed.
    #[must_use]
    pub fn unsafe_math(self, unsafe_math: bool) -> Self {
        Self(AmdOptions { unsafe_math, ..self.0 })
    }

    /// Rounds single-precision square roots correctly, which is the default.
    #[must_use]
    pub fn correct_sqrt(self, correct_sqrt: bool) -> Self {
        Self(AmdOptions { correct_sqrt, ..self.0 })
    }
}
