//! Loads and stores of several elements at once.
//!
//! A GPU moves up to 16 bytes in one instruction, if their address is a multiple of their size.
//! These functions use that instruction where the address allows it, and single ones elsewhere.
//!
//! ```
//! use gpu_kernel::{Chunks, Disjoint, kernel, vector};
//!
//! #[kernel]
//! fn double(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
//!     let Some((first, y)) = y.mine() else { return };
//!     let values: [f32; 4] = vector::load(x, first);
//!     vector::store(y, 0, values.map(|value| 2.0 * value));
//! }
//! ```

/// Runs `$access` with the pointer cast to a type whose alignment is the widest that suits the array.
macro_rules! with_widest_alignment {
    ($pointer:expr, $array:ty, |$aligned:ident| $access:expr) => {{
        let pointer = $pointer;
        let suits = |align: usize| {
            size_of::<$array>().is_multiple_of(align) && pointer.addr().is_multiple_of(align)
        };
        match size_of::<$array>().trailing_zeros() {
            4.. if suits(16) => with_alignment!(pointer, Align16, $array, $aligned, $access),
            3 if suits(8) => with_alignment!(pointer, Align8, $array, $aligned, $access),
            2 if suits(4) => with_alignment!(pointer, Align4, $array, $aligned, $access),
            _ => None,
        }
    }};
}

macro_rules! with_alignment {
    ($pointer:ident, $align:ty, $array:ty, $aligned:ident, $access:expr) => {{
        let $aligned = $pointer.cast::<Aligned<$align, $array>>();
        Some($access)
    }};
}

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Align16;

#[derive(Clone, Copy)]
#[repr(align(8))]
struct Align8;

#[derive(Clone, Copy)]
#[repr(align(4))]
struct Align4;

#[derive(Clone, Copy)]
#[repr(C)]
struct Aligned<A, T> {
    align: [A; 0],
    value: T,
}

/// The `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn load<T: Copy, const N: usize>(slice: &[T], first: usize) -> [T; N] {
    let pointer = slice[first..][..N].as_ptr();
    // SAFETY: the elements are in the slice, and each cast's alignment has been checked.
    unsafe {
        with_widest_alignment!(pointer, [T; N], |aligned| aligned.read().value)
            .unwrap_or_else(|| crate::machine::opaque(pointer).cast::<[T; N]>().read())
    }
}

/// Sets the `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn store<T: Copy, const N: usize>(slice: &mut [T], first: usize, value: [T; N]) {
    let pointer = slice[first..][..N].as_mut_ptr();
    // SAFETY: as in `load`.
    unsafe {
        with_widest_alignment!(pointer, [T; N], |aligned| aligned
            .write(Aligned { align: [], value }))
        .unwrap_or_else(|| {
            crate::machine::opaque(pointer).cast::<[T; N]>().cast_mut().write(value)
        });
    }
}
