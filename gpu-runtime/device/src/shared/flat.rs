//! Shared memory in one dimension.

use std::marker::PhantomData;

use super::DYNAMIC;
use super::writes::{Fill, Writes};
use crate::owner::{PerThread, SharedOwner};

/// `N` elements of shared memory, which start as `T::default()`.
///
/// It is a parameter of the kernel, for which the host passes nothing. Without `N`, it has as many
/// elements as fit in the launch's dynamic shared memory. A kernel can have one such parameter.
///
/// `Owner` says who writes which element: [`PerThread`] or [`PerWarp`](crate::PerWarp). Any thread can read any element.
///
/// ```
/// use gpu_device::{Disjoint, Shared, kernel, publish, thread};
///
/// #[kernel(block = 64)]
/// fn reverse(mut values: Disjoint<f32>, mut tile: Shared<f32, 64>) {
///     let Some((_, value)) = values.mine() else { return };
///     publish(tile.write(*value));
///     *value = tile.get(63 - thread::index_in_block());
/// }
/// ```
pub struct Shared<'a, T, const N: usize = DYNAMIC, Owner = PerThread> {
    /// A raw pointer also keeps this type out of the closure of `fill`, which must be `Send`.
    start: *mut T,
    len: usize,
    borrow: PhantomData<(&'a mut [T], Owner)>,
}

impl<T: Copy, const N: usize, Owner: SharedOwner> Shared<'_, T, N, Owner> {
    /// Fills this thread's elements with their first value.
    ///
    /// # Safety
    /// Each thread of the block makes one of these for the same memory, and uses it only after
    /// a barrier.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self
    where
        T: Default,
    {
        let mut shared = Self { start, len, borrow: PhantomData };
        let first_value = T::default();
        // SAFETY: no thread reads before the barrier.
        unsafe { shared.own(usize::MAX, |_| first_value).initialise() };
        shared
    }

    /// How many elements it has.
    #[inline]
    pub fn len(&self) -> usize {
        if N == DYNAMIC { self.len } else { N }
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of an element, whichever thread it belongs to.
    ///
    /// # Panics
    /// If there is no such element.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: the elements have been filled, and no thread writes until this one is in `publish`,
        // by when the slice is gone.
        unsafe { std::slice::from_raw_parts(self.start, self.len())[index] }
    }

    /// For [`publish`](crate::publish): sets this thread's first element, if it has one.
    #[inline]
    pub fn write(&mut self, value: T) -> impl Writes {
        self.own(1, move |_| value)
    }

    /// For [`publish`](crate::publish): sets each of this thread's elements to what the function gives for its index.
    /// So the threads together fill all of them.
    ///
    /// The function runs while other threads write, so it cannot use any `Shared`.
    #[inline]
    pub fn fill(&mut self, value_at: impl FnMut(usize) -> T + Send) -> impl Writes {
        self.own(usize::MAX, value_at)
    }

    /// Sets up to `most` of this thread's elements.
    #[inline]
    fn own<F: FnMut(usize) -> T>(
        &mut self,
        most: usize,
        mut value_at: F,
    ) -> Fill<'_, T, Owner, impl FnMut(usize, usize) -> (usize, T) + use<T, N, Owner, F>> {
        // SAFETY: each index is its own offset, and the borrow is of the whole memory.
        unsafe { Fill::new(self.start, self.len(), most, move |_, index| (index, value_at(index))) }
    }

    /// The first element, for `unsafe` code that keeps its threads apart with barriers of its own.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }
}
