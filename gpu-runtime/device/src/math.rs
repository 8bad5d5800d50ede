//! What the standard library lacks. Its own methods, such as `sqrt`, `exp` and `mul_add`, work in a
//! kernel as they are.

use crate::machine;

// These are in the C library on the CPU, and gpu-build takes them from the GPU's.
// SAFETY: the types are those of math.h, and the functions take any value.
unsafe extern "C" {
    safe fn erff(x: f32) -> f32;
    #[link_name = "erf"]
    safe fn erf_f64(x: f64) -> f64;
}

/// `f32` or `f64`.
pub trait Float: sealed::Float {}

mod sealed {
    pub trait Float {
        fn reciprocal_root(self) -> Self;
        fn error_function(self) -> Self;
    }
}

impl Float for f32 {}

impl sealed::Float for f32 {
    #[inline]
    fn reciprocal_root(self) -> Self {
        machine::rsqrt_f32(self)
    }

    #[inline]
    fn error_function(self) -> Self {
        erff(self)
    }
}

impl Float for f64 {}

impl sealed::Float for f64 {
    #[inline]
    fn reciprocal_root(self) -> Self {
        machine::rsqrt_f64(self)
    }

    #[inline]
    fn error_function(self) -> Self {
        erf_f64(self)
    }
}

/// `1 / sqrt(x)`, which a GPU computes in one step, to within two units in the last place.
#[inline]
pub fn rsqrt<T: Float>(x: T) -> T {
    x.reciprocal_root()
}

/// `2` to the power `x` in one instruction, to within two units in the last place. A result below 2⁻¹²⁶ becomes zero.
#[inline]
pub fn fast_exp2(x: f32) -> f32 {
    machine::fast_exp2(x)
}

/// The hyperbolic tangent, to within 0.0005. From sm_75 on it is one instruction.
#[inline]
pub fn fast_tanh(x: f32) -> f32 {
    machine::fast_tanh(x)
}

/// The error function.
#[inline]
pub fn erf<T: Float>(x: T) -> T {
    x.error_function()
}
