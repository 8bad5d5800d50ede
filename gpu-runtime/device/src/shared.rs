//! Memory that the threads of one block share.
//!
//! Safe code writes it only inside [`publish`], between two barriers. Each of the two tells a thread
//! whether any other arrived by a plain [`barrier`](crate::barrier), and the thread then panics. So
//! while one thread writes, every other is writing too, and none reads. Each writes only elements
//! of its own. None of this needs the threads to take the same branches.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::atomic::{Atomic, Block, Word};
use crate::machine;
use crate::thread::{self, strided};

/// The length of shared memory that fills what the launch's `shared_memory` gives.
pub const DYNAMIC: usize = usize::MAX;

/// `N` elements of shared memory, which start as `T::default()`.
///
/// It is a parameter of the kernel, for which the host passes nothing. Without `N`, it has as many
/// elements as fit in the launch's dynamic shared memory. A kernel can have one such parameter.
///
/// Element `i` belongs to the thread with [`thread::index_in_block`] `i`. If there are more
/// elements than threads, the numbering starts again. Any thread can read any element.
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
pub struct Shared<'a, T, const N: usize = DYNAMIC> {
    /// A raw pointer also keeps this type out of the closure of `fill`, which must be `Send`.
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Copy, const N: usize> Shared<'a, T, N> {
    /// Fills this thread's elements with their first value.
    ///
    /// # Safety
    /// Each thread of the block makes one of these for the same memory, and uses it only after
    /// [`agree`].
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self
    where
        T: Default,
    {
        let mut shared = Self { start, len, borrow: PhantomData };
        let first_value = T::default();
        // SAFETY: no thread reads before `agree`.
        unsafe { sealed::Perform::perform(shared.fill_unchecked(|_| first_value)) };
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

    /// For [`publish`]: sets this thread's first element, if it has one.
    #[inline]
    pub fn write(&mut self, value: T) -> impl Writes {
        Write { shared: self, value }
    }

    /// For [`publish`]: sets each of this thread's elements to what the function gives for its index.
    /// So the threads together fill all of them.
    ///
    /// The function runs while other threads write, so it cannot use any `Shared`.
    #[inline]
    pub fn fill(&mut self, value_at: impl FnMut(usize) -> T + Send) -> impl Writes {
        self.fill_unchecked(value_at)
    }

    #[inline]
    fn fill_unchecked<F>(&mut self, value_at: F) -> Fill<'_, 'a, T, N, F> {
        Fill { shared: self, value_at }
    }

    /// The first element, for `unsafe` code that keeps its threads apart with barriers of its own.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }
}

/// What [`publish`] takes: the result of [`Shared::write`] or [`Shared::fill`], or a tuple of them.
#[must_use = "nothing is written until it is given to `publish`"]
pub trait Writes: sealed::Perform {}

mod sealed {
    pub trait Perform {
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
    agree();
    // SAFETY: every other thread is between the same two barriers, and has no way to read there.
    unsafe { writes.perform() };
    agree();
}

/// A barrier that every thread must reach through this function.
#[inline]
#[track_caller]
pub(crate) fn agree() {
    assert!(
        machine::checked_barrier(),
        "another thread of the block is at `barrier` while this one is at `publish`"
    );
}

struct Write<'s, 'a, T, const N: usize> {
    shared: &'s mut Shared<'a, T, N>,
    value: T,
}

impl<T: Copy, const N: usize> Writes for Write<'_, '_, T, N> {}

impl<T: Copy, const N: usize> sealed::Perform for Write<'_, '_, T, N> {
    #[inline]
    unsafe fn perform(self) {
        let index = thread::index_in_block();
        if index < self.shared.len() {
            // SAFETY: the element is this thread's, and the caller rules out readers.
            unsafe { self.shared.start.add(index).write(self.value) };
        }
    }
}

struct Fill<'s, 'a, T, const N: usize, F> {
    shared: &'s mut Shared<'a, T, N>,
    value_at: F,
}

impl<T: Copy, const N: usize, F: FnMut(usize) -> T> Writes for Fill<'_, '_, T, N, F> {}

impl<T: Copy, const N: usize, F: FnMut(usize) -> T> sealed::Perform for Fill<'_, '_, T, N, F> {
    #[inline]
    unsafe fn perform(mut self) {
        for index in own_indices(self.shared.len()) {
            let value = (self.value_at)(index);
            // SAFETY: the element is this thread's, and the caller rules out readers.
            unsafe { self.shared.start.add(index).write(value) };
        }
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Writes),*> Writes for ($($item,)*) {}

        impl<$($item: Writes),*> sealed::Perform for ($($item,)*) {
            #[inline]
            unsafe fn perform(self) {
                // SAFETY: the caller's promise is the same.
                unsafe { $(self.$index.perform();)* }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

#[inline]
fn own_indices(len: usize) -> impl Iterator<Item = usize> {
    strided(thread::index_in_block(), thread::count_in_block(), len)
}

/// `N` atomics in shared memory, which start as zero. Any thread of the block can use any of them
/// at any time, as a slice.
///
/// It is a parameter of the kernel, and its length is given as that of [`Shared`] is.
pub struct SharedAtomics<'a, T: Word, const N: usize = DYNAMIC>(&'a [Atomic<T, Block>]);

impl<T: Word, const N: usize> SharedAtomics<'_, T, N> {
    /// # Safety
    /// Each thread of the block makes one of these for the same memory, and uses it only after
    /// a barrier.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self {
        // SAFETY: each thread writes elements of its own, and an atomic has the layout of its number.
        unsafe {
            own_indices(len).for_each(|index| start.add(index).write(T::default()));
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
