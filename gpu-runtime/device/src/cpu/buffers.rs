//! The host's buffers during a launch, which a kernel may see as vectors.
#![allow(missing_docs, reason = "only the macros use it")]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use crate::Vector;

/// The element of a parameter for which the host passes a buffer of `T`.
///
/// # Safety
/// It has the bytes of `LANES` values of `T`, and an alignment of 16 or that of `T`.
pub unsafe trait MadeOf<T> {
    const LANES: usize;
}

// SAFETY: it is the same type.
unsafe impl<T> MadeOf<T> for T {
    const LANES: usize = 1;
}

// SAFETY: with this size it has no padding.
unsafe impl<T, const N: usize> MadeOf<T> for Vector<T, N> {
    const LANES: usize = {
        assert!(size_of::<[T; N]>() == 16, "a vector in a buffer has 16 bytes");
        N
    };
}

/// How many elements of the kernel's are so many of the host's.
pub(super) fn in_elements<E: MadeOf<T>, T>(count: usize) -> usize {
    assert!(
        count.is_multiple_of(E::LANES),
        "{count} elements are not whole vectors of {}",
        E::LANES
    );
    count / E::LANES
}

/// `&buffer`, or with `WRITES`, `&mut buffer`.
pub struct Buffer<'a, T, const WRITES: bool> {
    start: *mut T,
    pub(super) len: usize,
    /// A GPU's buffers are aligned for vectors, and the host's may not be.
    aligned_copy: OnceLock<*mut [MaybeUninit<Vector<u8, 16>>]>,
    borrow: PhantomData<&'a [T]>,
    /// A buffer that is written is invariant.
    element: PhantomData<fn(T) -> T>,
}

// SAFETY: threads share an input as a slice.
unsafe impl<T: Sync> Sync for Buffer<'_, T, false> {}
// SAFETY: the parameters that are made from an output keep the threads apart.
unsafe impl<T: Send> Sync for Buffer<'_, T, true> {}

impl<'a, T> Buffer<'a, T, false> {
    pub fn input(buffer: &'a [T]) -> Self {
        Self::new(buffer.as_ptr().cast_mut(), buffer.len())
    }
}

impl<'a, T> Buffer<'a, T, true> {
    pub fn output(buffer: &'a mut [T]) -> Self {
        Self::new(buffer.as_mut_ptr(), buffer.len())
    }
}

impl<T, const WRITES: bool> Buffer<'_, T, WRITES> {
    fn new(start: *mut T, len: usize) -> Self {
        Self {
            start,
            len,
            aligned_copy: OnceLock::new(),
            borrow: PhantomData,
            element: PhantomData,
        }
    }

    /// The first element, as the kernel sees it.
    pub(super) fn start<E: MadeOf<T>>(&self) -> *mut E {
        if self.start.cast::<E>().is_aligned() {
            return self.start.cast();
        }
        let copy = || {
            let copy =
                Box::into_raw(Box::new_uninit_slice((self.len * size_of::<T>()).div_ceil(16)));
            // SAFETY: the copy has room for the buffer.
            unsafe { copy.cast::<T>().copy_from_nonoverlapping(self.start, self.len) };
            copy
        };
        self.aligned_copy.get_or_init(copy).cast()
    }
}

impl<T, const WRITES: bool> Drop for Buffer<'_, T, WRITES> {
    fn drop(&mut self) {
        let Some(copy) = self.aligned_copy.take() else { return };
        // SAFETY: `start` made it of the buffer, and the launch has ended.
        unsafe {
            if WRITES {
                self.start.copy_from_nonoverlapping(copy.cast(), self.len);
            }
            drop(Box::from_raw(copy));
        }
    }
}
