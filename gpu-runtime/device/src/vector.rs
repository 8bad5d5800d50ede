//! Loads and stores of several elements at once.
//!
//! A GPU moves up to 16 bytes in one instruction, if their address is a multiple of their size. These functions use that
//! instruction where the address allows it, and single ones elsewhere. A [`Vector`] is always aligned.
//!
//! ```
//! use gpu_device::{Chunks, Disjoint, kernel, vector};
//!
//! #[kernel]
//! fn double(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
//!     let Some((first, y)) = y.mine() else { return };
//!     let values: [f32; 4] = vector::load_or(x, first, 0.0);
//!     vector::store_within(y, 0, values.map(|value| 2.0 * value));
//! }
//! ```

use std::array::from_fn;
use std::mem::MaybeUninit;
use std::ops::{Add, Deref, DerefMut, Mul, Sub};

use crate::machine;

/// `N` elements that make 16 bytes, and move in one instruction.
///
/// It can be the element of any parameter. The host then passes a buffer of `T`, and counts columns in `T`. The launcher
/// refuses one that does not start at a multiple of 16 bytes, or whose rows are not whole vectors.
///
/// `+`, `-` and `*` work on each element, and on `f16` and `bf16` in pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Vector<T, const N: usize>(pub [T; N]);

impl<T: Copy, const N: usize> Vector<T, N> {
    /// A vector with this value in each element.
    #[inline]
    pub fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// Applies the function to each element.
    #[inline]
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Vector<U, N> {
        Vector(self.0.map(change))
    }
}

impl<T: Copy + Default, const N: usize> Default for Vector<T, N> {
    #[inline]
    fn default() -> Self {
        Self::splat(T::default())
    }
}

impl<T, const N: usize> Deref for Vector<T, N> {
    type Target = [T; N];

    #[inline]
    fn deref(&self) -> &[T; N] {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Vector<T, N> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T; N] {
        &mut self.0
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Copy + $operator<Output = T>, const N: usize> $operator for Vector<T, N> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|index| self[index].$method(other[index])))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

/// The `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn load<T: Copy, const N: usize>(slice: &[T], first: usize) -> [T; N] {
    const { assert!(N > 0, "a load has at least one element") };
    assert!(fits(first, N, slice.len()), "the slice ends before the last of these elements");
    // SAFETY: they are inside the slice.
    unsafe {
        let start = slice.as_ptr().wrapping_add(first);
        if is_aligned::<T, N>(start.addr()) {
            read_wide(start)
        } else {
            from_fn(|index| start.add(index).read())
        }
    }
}

/// The `N` elements from index `first` on, with `padding` for those past the slice's end.
#[inline]
pub fn load_or<T: Copy, const N: usize>(slice: &[T], first: usize, padding: T) -> [T; N] {
    let (start, len) = (slice.as_ptr().wrapping_add(first), slice.len().saturating_sub(first));
    if fits(first, N, slice.len()) & is_aligned::<T, N>(start.addr()) {
        // SAFETY: they are inside the slice, and aligned.
        return unsafe { read_wide(start) };
    }
    // SAFETY: the element is inside the slice.
    from_fn(|index| if index < len { unsafe { start.add(index).read() } } else { padding })
}

/// Sets the `N` elements from index `first` on.
///
/// # Panics
/// If the slice ends before them.
#[inline]
#[track_caller]
pub fn store<T: Copy, const N: usize>(slice: &mut [T], first: usize, value: [T; N]) {
    store_within(&mut slice[first..][..N], 0, value);
}

/// Sets the `N` elements from index `first` on, and drops the values past the slice's end.
#[inline]
pub fn store_within<T: Copy, const N: usize>(slice: &mut [T], first: usize, value: [T; N]) {
    let (start, len) = (slice.as_mut_ptr().wrapping_add(first), slice.len().saturating_sub(first));
    if fits(first, N, slice.len()) & is_aligned::<T, N>(start.addr()) {
        // SAFETY: they are inside the slice, and aligned.
        return unsafe { write_wide(start, value) };
    }
    for (index, value) in value.iter().enumerate() {
        if index < len {
            // SAFETY: the element is inside the slice.
            unsafe { start.add(index).write(*value) };
        }
    }
}

/// Whether `len` elements from `start` on lie before `end`. Only the comparison differs from thread to thread.
#[inline]
pub(crate) fn fits(start: usize, len: usize, end: usize) -> bool {
    start < end.saturating_sub(len.saturating_sub(1))
}

/// The bytes of the widest word that divides `N` elements. It is `None` if that is no more than an element's alignment.
const fn word_for<T, const N: usize>() -> Option<usize> {
    let width = 1 << (size_of::<[T; N]>() | 16).trailing_zeros();
    if width >= 4 && width > align_of::<T>() { Some(width) } else { None }
}

#[inline]
pub(crate) fn is_aligned<T, const N: usize>(address: usize) -> bool {
    const { word_for::<T, N>() }.is_none_or(|width| address.is_multiple_of(width))
}

/// # Safety
/// There are `N` elements at the address, for which [`is_aligned`] holds.
#[inline]
pub(crate) unsafe fn read_wide<T, const N: usize>(start: *const T) -> [T; N] {
    // SAFETY: the caller's promise, and the words together fill the value.
    unsafe {
        let Some(width) = (const { word_for::<T, N>() }) else {
            return start.cast::<[T; N]>().read();
        };
        let mut value = MaybeUninit::<[T; N]>::uninit();
        for word in 0..size_of::<[T; N]>() / width {
            machine::load_word(
                start.byte_add(word * width).cast::<u8>(),
                value.as_mut_ptr().byte_add(word * width).cast(),
                width,
            );
        }
        value.assume_init()
    }
}

/// # Safety
/// As for [`read_wide`], and no other thread uses them.
#[inline]
pub(crate) unsafe fn write_wide<T: Copy, const N: usize>(start: *mut T, value: [T; N]) {
    // SAFETY: the caller's promise, and each word is inside the value.
    unsafe {
        let Some(width) = (const { word_for::<T, N>() }) else {
            return start.cast::<[T; N]>().write(value);
        };
        for word in 0..size_of::<[T; N]>() / width {
            machine::store_word(
                value.as_ptr().byte_add(word * width).cast::<u8>(),
                start.byte_add(word * width).cast(),
                width,
            );
        }
    }
}
