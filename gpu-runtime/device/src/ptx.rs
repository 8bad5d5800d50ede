//! Inline PTX.

use half::{bf16, f16};

/// Inline PTX, which is written much as `asm!` is and needs `unsafe`.
///
/// Each operand is `in(class) value`, `out(class) place`, `inout(class) place`, or `const value` for an integer
/// that is written into the instruction. The template names them as `{}` or `{0}`, and has `{{` and `}}` for braces.
///
/// | Class | Types |
/// |---|---|
/// | `h` | `u16`, `i16`, `f16`, `bf16` |
/// | `r` | `u32`, `i32` |
/// | `l` | `u64`, `i64`, `usize`, `isize`, raw pointers |
/// | `f` | `f32` |
/// | `d` | `f64` |
///
/// The compiler assumes that the code may touch any memory and wait for other threads, so it never
/// removes, moves or copies it.
///
/// It panics on the CPU, and fails the build for AMD. [`nvidia_arch`](crate::nvidia_arch) tells
/// those apart.
///
/// ```
/// fn reverse_bits(x: u32) -> u32 {
///     if gpu_device::nvidia_arch().is_none() {
///         return x.reverse_bits();
///     }
///     let reversed: u32;
///     // SAFETY: the instruction touches only its operands.
///     unsafe { gpu_device::ptx!("brev.b32 {}, {};", out(r) reversed, in(r) x) };
///     reversed
/// }
/// # assert_eq!(reverse_bits(1), 1 << 31);
/// ```
#[macro_export]
macro_rules! ptx {
    ($($input:tt)*) => {
        $crate::__private::ptx!($crate, $($input)*)
    };
}

/// A type that fits the registers whose contents are `Bits`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit a register that holds `{Bits}`")]
pub trait Register<Bits> {
    fn into_bits(self) -> Bits;
    fn from_bits(bits: Bits) -> Self;
}

macro_rules! registers {
    ($($bits:ty: $($ty:ty),*;)*) => {$($(
        impl Register<$bits> for $ty {
            #[inline]
            fn into_bits(self) -> $bits {
                self as $bits
            }

            #[inline]
            fn from_bits(bits: $bits) -> Self {
                bits as Self
            }
        }
    )*)*};
}

registers! {
    u16: u16, i16;
    u32: u32, i32;
    u64: u64, i64, usize, isize;
    f32: f32;
    f64: f64;
}

macro_rules! small_floats {
    ($($ty:ty),*) => {$(
        impl Register<u16> for $ty {
            #[inline]
            fn into_bits(self) -> u16 {
                self.to_bits()
            }

            #[inline]
            fn from_bits(bits: u16) -> Self {
                Self::from_bits(bits)
            }
        }
    )*};
}

small_floats!(f16, bf16);

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        impl<T> Register<u64> for $ty {
            #[inline]
            fn into_bits(self) -> u64 {
                self as u64
            }

            #[inline]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

pointers!(*const T, *mut T);

/// What `ptx!` does on the CPU. It is unsafe so that the macro is, wherever it is compiled.
#[doc(hidden)]
#[track_caller]
pub unsafe fn not_on_a_gpu<Operands>(_: Operands) {
    panic!("`ptx!` cannot run on the CPU. Take another way where `nvidia_arch()` is `None`");
}
