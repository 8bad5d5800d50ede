//! The values that options take.

/// What compiles CUDA C++ for NVIDIA targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compiler {
    /// nvcc. If it has no host compiler that it can work with, NVRTC runs in its place, with a warning.
    #[default]
    Auto,
    /// nvcc, which needs a host compiler.
    Nvcc,
    /// NVRTC, which starts faster. It has only a part of the standard library, and other overloads of
    /// some math functions, so its program can differ from nvcc's.
    Nvrtc,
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
#[derive(Clone, Debug, serde::Serialize)]
pub struct Rocdl {
    pub(crate) abi: u32,
    wave64: Option<bool>,
    pub(crate) finite_only: bool,
    pub(crate) unsafe_math: bool,
    pub(crate) correct_sqrt: bool,
}

impl Default for Rocdl {
    fn default() -> Self {
        Self { abi: 500, wave64: None, finite_only: false, unsafe_math: false, correct_sqrt: true }
    }
}

impl Rocdl {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the code object version: 400, 500 (the default) or 600.
    #[must_use]
    pub fn abi(self, abi: u32) -> Self {
        Self { abi, ..self }
    }

    /// Uses wavefronts of 64 on GPUs from gfx10 on, whose default is 32. Earlier ones have only 64.
    #[must_use]
    pub fn wave64(self, enable: bool) -> Self {
        Self { wave64: Some(enable), ..self }
    }

    /// Lets the math library assume that there are no infinities and NaNs.
    #[must_use]
    pub fn finite_only(self, finite_only: bool) -> Self {
        Self { finite_only, ..self }
    }

    /// Lets the math library trade accuracy for speed.
    #[must_use]
    pub fn unsafe_math(self, unsafe_math: bool) -> Self {
        Self { unsafe_math, ..self }
    }

    /// Rounds single-precision square roots correctly, which is the default.
    #[must_use]
    pub fn correct_sqrt(self, correct_sqrt: bool) -> Self {
        Self { correct_sqrt, ..self }
    }

    pub(crate) fn is_wave64(&self, chip: &str) -> bool {
        chip.len() < "gfx1000".len() || self.wave64 == Some(true)
    }
}
