//! Shared memory in two dimensions, laid out so that a column can be read as fast as a row.

use std::marker::PhantomData;

use super::writes::{Fill, Writes};
use crate::owner::PerThread;
use crate::thread;

/// How a [`Shared2`] places its rows: [`Padded`], [`Swizzled`] or [`Dense`].
pub trait Layout: sealed::Layout {}

/// A spare element follows each row, so the elements of a column are in different banks.
pub enum Padded {}

/// Each row's elements are in another order, with the same effect and no spare ones. The number of columns is a power of
/// two.
pub enum Swizzled {}

/// The rows follow one another.
pub enum Dense {}

mod sealed {
    pub trait Layout {
        const SPARE: usize = 0;
        const IS_SWIZZLED: bool = false;
    }
}

impl Layout for Padded {}
impl sealed::Layout for Padded {
    const SPARE: usize = 1;
}

impl Layout for Swizzled {}
impl sealed::Layout for Swizzled {
    const IS_SWIZZLED: bool = true;
}

impl Layout for Dense {}
impl sealed::Layout for Dense {}

/// A matrix in shared memory, whose elements start as `T::default()`.
///
/// It is a parameter of the kernel, for which the host passes nothing. The threads of the block own its elements in
/// turn, row by row. Any thread can read any element.
pub struct Shared2<'a, T, const ROWS: usize, const COLUMNS: usize, L = Padded> {
    /// A raw pointer also keeps this type out of the closure of `fill`, which must be `Send`.
    start: *mut T,
    borrow: PhantomData<(&'a mut [T], L)>,
}

impl<T: Copy, const R: usize, const C: usize, L: Layout> Shared2<'_, T, R, C, L> {
    /// How many elements it needs room for.
    pub(crate) const ROOM: usize = {
        assert!(C > 0, "a row has at least one element");
        assert!(
            C.is_power_of_two() || !L::IS_SWIZZLED,
            "a swizzled row's length is a power of two"
        );
        R * (C + L::SPARE)
    };

    /// # Safety
    /// As for `Shared::new`, with room for [`ROOM`](Self::ROOM) elements.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T) -> Self
    where
        T: Default,
    {
        let mut shared = Self { start, borrow: PhantomData };
        let first_value = T::default();
        // SAFETY: no thread reads before the barrier.
        unsafe { shared.own(usize::MAX, |_, _, _| first_value).initialise() };
        shared
    }

    /// Each place of the matrix has an offset of its own, below [`ROOM`](Self::ROOM).
    #[inline]
    fn offset(row: usize, column: usize) -> usize {
        row * (C + L::SPARE) + if L::IS_SWIZZLED { column ^ (row % C) } else { column }
    }

    /// A copy of an element, whichever thread it belongs to.
    ///
    /// # Panics
    /// If there is no such element.
    #[inline]
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> T {
        assert!(row < R && column < C, "the shared matrix has no such row or column");
        // SAFETY: the elements have been filled, and no thread writes until this one is in `publish`.
        unsafe { self.start.add(Self::offset(row, column)).read() }
    }

    /// For [`publish`](crate::publish): sets each of this thread's elements to what the function gives for its row and
    /// column. The function runs while other threads write, so it cannot use any shared memory.
    #[inline]
    pub fn fill(&mut self, mut value_at: impl FnMut(usize, usize) -> T + Send) -> impl Writes {
        self.own(usize::MAX, move |_, row, column| value_at(row, column))
    }

    /// The row and the column of each of this thread's first `K` elements. Those that it lacks are below the last row.
    #[inline]
    pub fn places<const K: usize>(&self) -> [(usize, usize); K] {
        let index = |round| thread::index_in_block() + round * thread::count_in_block();
        std::array::from_fn(|round| (index(round) / C, index(round) % C))
    }

    /// For [`publish`](crate::publish): sets the elements at [`places`](Self::places). Unlike with `fill`, the values can be
    /// fetched while the block still works on the earlier ones.
    #[inline]
    pub fn write<const K: usize>(&mut self, values: [T; K]) -> impl Writes {
        self.own(K, move |round, _, _| values[round])
    }

    /// Sets up to `most` of this thread's elements. The function gets the number of earlier ones, the row and the column.
    #[inline]
    fn own<F: FnMut(usize, usize, usize) -> T>(
        &mut self,
        most: usize,
        mut value_at: F,
    ) -> Fill<'_, T, PerThread, impl FnMut(usize, usize) -> (usize, T) + use<T, R, C, L, F>> {
        let at = move |round, index| {
            (
                Shared2::<T, R, C, L>::offset(index / C, index % C),
                value_at(round, index / C, index % C),
            )
        };
        // SAFETY: each index has an offset of its own, and the borrow is of the whole memory.
        unsafe { Fill::new(self.start, R * C, most, at) }
    }
}
