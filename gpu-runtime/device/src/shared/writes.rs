//! The writes to shared memory, and the barriers around them.

use std::marker::PhantomData;

use crate::owner::SharedOwner;
use crate::thread::strided;
use crate::{machine, unrolled};

/// What [`publish`] takes: the result of `write` or `fill` on shared memory, or a tuple of them.
#[must_use = "nothing is written until it is given to `publish`"]
pub trait Writes: sealed::Perform {}

mod sealed {
    pub trait Perform {
        /// Tells gpu-build which memory will be overwritten whole.
        fn announce(&self);

        /// # Safety
        /// No thread of the block reads shared memory meanwhile.
        unsafe fn perform(self);
    }
}

/// Waits until the block has finished reading, writes, and waits until the block has written.
///
/// Every thread of the block that has not returned must call it.
///
/// # Panics
/// If another thread is at a plain [`barrier`](crate::barrier) instead.
#[inline]
#[track_caller]
pub fn publish(writes: impl Writes) {
    writes.announce();
    agree();
    // SAFETY: every other thread is between the same two barriers, and has no way to read there.
    unsafe { writes.perform() };
    agree();
}

/// A barrier that every thread must reach through this function.
#[inline]
#[track_caller]
fn agree() {
    assert!(
        machine::checked_barrier(),
        "another thread of the block is at `barrier` while this one is at `publish`"
    );
}

/// Sets some of a thread's own elements in one parameter.
pub(super) struct Fill<'a, T, Owner, F> {
    start: *mut T,
    len: usize,
    most: usize,
    /// From the number of earlier elements and an element's index, it gives that one's offset and value.
    at: F,
    borrow: PhantomData<(&'a mut [T], Owner)>,
}

impl<T: Copy, Owner: SharedOwner, F: FnMut(usize, usize) -> (usize, T)> Fill<'_, T, Owner, F> {
    /// # Safety
    /// `at` gives each index below `len` an offset of its own in the memory, which is the same in every thread.
    #[inline]
    pub(super) unsafe fn new(start: *mut T, len: usize, most: usize, at: F) -> Self {
        Self { start, len, most, at, borrow: PhantomData }
    }

    /// Computes `N` values before it stores any, so that their loads overlap.
    ///
    /// # Safety
    /// No thread of the block reads the memory meanwhile.
    #[inline]
    unsafe fn in_batches<const N: usize>(mut self) {
        let (Some(own), owners) = (Owner::number(), Owner::count()) else { return };
        let len = self.len.min(self.most.saturating_mul(owners));
        for (batch, first) in unrolled(strided(0, N * owners, len)).enumerate() {
            let values: [_; N] = std::array::from_fn(|round| {
                let index = first + round * owners + own;
                (index < len).then(|| (self.at)(batch * N + round, index))
            });
            for written in &values {
                let Some((offset, value)) = written else { continue };
                // SAFETY: the element is this thread's, and the caller rules out readers.
                unsafe { self.start.add(*offset).write(*value) };
            }
        }
    }

    /// Writes the first values, unless gpu-build finds that no thread can read them.
    ///
    /// # Safety
    /// No thread of the block reads the memory before its next barrier.
    #[inline]
    pub(super) unsafe fn initialise(self) {
        if machine::needs_first_values(self.start.cast()) {
            // SAFETY: the caller's promise.
            unsafe { sealed::Perform::perform(self) };
        }
    }
}

impl<T: Copy, Owner: SharedOwner, F: FnMut(usize, usize) -> (usize, T)> Writes
    for Fill<'_, T, Owner, F>
{
}

impl<T: Copy, Owner: SharedOwner, F: FnMut(usize, usize) -> (usize, T)> sealed::Perform
    for Fill<'_, T, Owner, F>
{
    #[inline]
    fn announce(&self) {
        machine::overwrites(
            self.start.cast(),
            self.most.saturating_mul(Owner::count()) >= self.len,
        );
    }

    #[inline]
    unsafe fn perform(self) {
        // SAFETY: the caller's promise is the same.
        unsafe {
            if size_of::<T>() <= 16 { self.in_batches::<8>() } else { self.in_batches::<1>() }
        }
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Writes),*> Writes for ($($item,)*) {}

        impl<$($item: Writes),*> sealed::Perform for ($($item,)*) {
            #[inline]
            fn announce(&self) {
                $(self.$index.announce();)*
            }

            #[inline]
            unsafe fn perform(self) {
                // SAFETY: the caller's promise is the same.
                unsafe { $(self.$index.perform();)* }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
