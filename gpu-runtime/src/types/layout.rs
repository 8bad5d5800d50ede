//! Fields that make a generated struct's layout the device's where `repr(C)` alone would not.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// Unused bytes. A struct's `new` and `Default` fill them in, and comparisons ignore them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Padding<const N: usize>([MaybeUninit<u8>; N]);

impl<const N: usize> Default for Padding<N> {
    fn default() -> Self {
        Self([MaybeUninit::zeroed(); N])
    }
}

impl<const N: usize> PartialEq for Padding<N> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<const N: usize> fmt::Debug for Padding<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

/// A `T`, of `N` bytes, at an offset that its alignment would not allow. Make one with `into()`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Unaligned<T, const N: usize>([MaybeUninit<u8>; N], PhantomData<T>);

impl<T: Copy, const N: usize> Unaligned<T, N> {
    /// A copy of the value.
    pub fn get(&self) -> T {
        // SAFETY: the bytes are those of a `T`: from `from`, the device, or a zeroed mirror.
        unsafe { self.0.as_ptr().cast::<T>().read_unaligned() }
    }
}

impl<T: Copy, const N: usize> From<T> for Unaligned<T, N> {
    fn from(value: T) -> Self {
        const { assert!(size_of::<T>() == N) };
        // SAFETY: the sizes are equal, and `MaybeUninit` may hold any byte, padding included.
        Self(unsafe { std::mem::transmute_copy(&value) }, PhantomData)
    }
}

impl<T: Copy + PartialEq, const N: usize> PartialEq for Unaligned<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Copy + fmt::Debug, const N: usize> fmt::Debug for Unaligned<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
