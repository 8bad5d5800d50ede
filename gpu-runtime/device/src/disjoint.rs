//! Buffers that a kernel may write without `unsafe`, because each element belongs to one thread.
//!
//! Who owns an element depends only on the parameter's type, the buffer's size and the launch's
//! shape. Every thread has the same three, so they cannot disagree.

use std::marker::PhantomData;

use crate::owner::{Chunks, PerBlock, PerThread};
use crate::thread::{self, strided};

/// A buffer whose elements are shared out among the threads. The host passes `&mut buffer`.
///
/// `Owner` says how: [`PerThread`], [`PerBlock`] or [`Chunks`].
pub struct Disjoint<'a, T, Owner = PerThread> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<(&'a mut [T], Owner)>,
}

impl<T, Owner> Disjoint<'_, T, Owner> {
    /// # Safety
    /// The elements are valid and aligned. Each thread of one launch makes at most one of these
    /// for them, with the same arguments and type, and nothing else uses them meanwhile.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self {
        Self { start, len, borrow: PhantomData }
    }

    /// How many elements the whole buffer has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the whole buffer is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first element, for `unsafe` code that shares the buffer out in a way of its own.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }

    /// # Safety
    /// The element belongs to this thread, if it exists.
    #[inline]
    unsafe fn element(&mut self, index: usize) -> Option<(usize, &mut T)> {
        // SAFETY: it is inside the buffer, and the exclusive borrow keeps this thread from having
        // it twice.
        (index < self.len).then(|| (index, unsafe { &mut *self.start.add(index) }))
    }
}

impl<T> Disjoint<'_, T, PerThread> {
    /// This thread's element and its index, unless the buffer ends before it.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, &mut T)> {
        // SAFETY: no other thread has this index.
        unsafe { self.element(thread::index()) }
    }

    /// All of this thread's elements, so that a launch of any size covers the buffer.
    #[inline]
    pub fn all_mine(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        let start = self.start;
        // SAFETY: each index is inside the buffer and comes once, and no other thread's indices
        // leave the same remainder.
        strided(thread::index(), thread::count(), self.len)
            .map(move |index| (index, unsafe { &mut *start.add(index) }))
    }
}

impl<T> Disjoint<'_, T, PerBlock> {
    /// This block's element and its index. Only the block's first thread gets it.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, &mut T)> {
        if thread::index_in_block() != 0 {
            return None;
        }
        // SAFETY: no other block has this index.
        unsafe { self.element(thread::block_index()) }
    }
}

impl<T, const N: usize> Disjoint<'_, T, Chunks<N>> {
    /// The index of this thread's first element, and its elements. The last chunk may be short.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, &mut [T])> {
        self.all_mine().next()
    }

    /// All of this thread's chunks, so that a launch of any size covers the buffer.
    #[inline]
    pub fn all_mine(&mut self) -> impl Iterator<Item = (usize, &mut [T])> {
        // SAFETY: no other thread's numbers leave the same remainder.
        unsafe { chunks::<T, N>(self.start, self.len, thread::index(), thread::count()) }
    }
}

/// Every `step`-th run of `N` elements from the run `first` on, each with the index of its first element.
///
/// # Safety
/// There are `len` elements, those runs belong to this thread for `'a`, and `step` is not zero.
#[inline]
pub(crate) unsafe fn chunks<'a, T: 'a, const N: usize>(
    start: *mut T,
    len: usize,
    first: usize,
    step: usize,
) -> impl Iterator<Item = (usize, &'a mut [T])> {
    const { assert!(N > 0, "a chunk has at least one element") };
    strided(first, step, len.div_ceil(N)).map(move |chunk| {
        let first = chunk * N;
        // SAFETY: they are inside the buffer, and each chunk comes once.
        (first, unsafe { std::slice::from_raw_parts_mut(start.add(first), N.min(len - first)) })
    })
}
