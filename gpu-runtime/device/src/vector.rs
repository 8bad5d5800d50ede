//! Loads and stores of several elements at once.
//!
//! A GPU moves up to 16 bytes in one instruction, if their address is a multiple of their size.
//! These functions use that instruction where the address allows it, and single ones elsewhere.
//!
//! ```
//! use gpu_device::{Chunks, Disjoint, kernel, vector};
//!
//! #[kernel]
//! fn double(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
//!     let Some((first, y)) = y.mine() else { return };
//!     let values: [f32; 4] = vector::load(x, first);
//!     vector::store(y, 0, values.map(|value| 2.0 * value));
//! }
//! ```

use std::mem::MaybeUninit;

use crate::machine;

/// The `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn load<T: Copy, const N: usize>(slice: &[T], first: usize) -> [T; N] {
    let elements = &slice[first..][..N];
    let Some(width) = width_for(elements) else {
        return std::array::from_fn(|index| elements[index]);
    };
    let mut value = MaybeUninit::<[T; N]>::uninit();
    let from = elements.as_ptr().cast::<u8>();
    let to = value.as_mut_ptr().cast::<u8>();
    // SAFETY: the words are aligned in the slice, and together they fill the value.
    unsafe {
        for word in 0..size_of::<[T; N]>() / width {
            machine::load_word(from.add(word * width), to.add(word * width), width);
        }
        value.assume_init()
    }
}

/// Sets the `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn store<T: Copy, const N: usize>(slice: &mut [T], first: usize, value: [T; N]) {
    let elements = &mut slice[first..][..N];
    let Some(width) = width_for(elements) else {
        return (0..N).for_each(|index| elements[index] = value[index]);
    };
    let from = value.as_ptr().cast::<u8>();
    let to = elements.as_mut_ptr().cast::<u8>();
    for word in 0..size_of::<[T; N]>() / width {
        // SAFETY: the word is inside both, and aligned in the slice.
        unsafe { machine::store_word(from.add(word * width), to.add(word * width), width) };
    }
}

/// The bytes of the widest word that divides these elements, if their address is a multiple of it.
#[inline]
fn width_for<T>(elements: &[T]) -> Option<usize> {
    let width = 1 << size_of_val(elements).trailing_zeros().min(4);
    (width >= 4 && elements.as_ptr().addr().is_multiple_of(width)).then_some(width)
}
