//! Atomics in shared memory.

use std::ops::Deref;

use super::DYNAMIC;
use crate::atomic::{Atomic, Block, Word};
use crate::owner::for_own_indices;

/// `N` atomics in shared memory, which start as zero. Any thread of the block can use any of them
/// at any time, as a slice.
///
/// It is a parameter of the kernel, and its length is given as that of [`Shared`](crate::Shared) is.
pub struct SharedAtomics<'a, T: Word, const N: usize = DYNAMIC>(&'a [Atomic<T, Block>]);

impl<T: Word, const N: usize> SharedAtomics<'_, T, N> {
    /// # Safety
    /// Each thread of the block makes one of these for the same memory, and uses it only after
    /// a barrier.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self {
        // SAFETY: each thread writes elements of its own, and an atomic has the layout of its number.
        unsafe {
            for_own_indices(len, |index| start.add(index).write(T::default()));
            Self(std::slice::from_raw_parts(start.cast(), len))
        }
    }
}

impl<T: Word, const N: usize> Deref for SharedAtomics<'_, T, N> {
    type Target = [Atomic<T, Block>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.0
    }
}
