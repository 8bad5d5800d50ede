//! The same as `disjoint`, in two dimensions.

use std::marker::PhantomData;

use crate::disjoint::chunks;
use crate::owner::{Chunks, PerThread, RowPerBlock, RowPerWarp};
use crate::thread::{self, strided};
use crate::warp;

/// A row-major matrix whose elements are shared out among the threads. The host passes
/// `(&mut buffer, columns)`.
///
/// `Owner` says how. With [`PerThread`], the launch is laid over the matrix with x along the columns
/// and y along the rows, and repeats until the matrix is covered. Layers along z continue the rows.
/// The others are [`RowPerWarp`], [`RowPerBlock`] and [`Tiles`](crate::Tiles).
pub struct Disjoint2<'a, T, Owner = PerThread> {
    start: *mut T,
    rows: usize,
    columns: usize,
    borrow: PhantomData<(&'a mut [T], Owner)>,
}

/// A thread's place along one side of a matrix, and how many threads that side has.
#[derive(Clone, Copy)]
struct Side {
    first: usize,
    threads: usize,
}

impl Side {
    #[inline]
    fn of_columns() -> Self {
        Self {
            first: thread::global_idx().x,
            threads: thread::grid_dim().x * thread::block_dim().x,
        }
    }

    #[inline]
    fn of_rows() -> Self {
        let position = thread::global_idx();
        let height = thread::grid_dim().y * thread::block_dim().y;
        let depth = thread::grid_dim().z * thread::block_dim().z;
        Self { first: position.z * height + position.y, threads: depth * height }
    }
}

impl<T, Owner> Disjoint2<'_, T, Owner> {
    /// # Safety
    /// As for `Disjoint::new`, with `rows * columns` elements.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, rows: usize, columns: usize) -> Self {
        Self { start, rows, columns, borrow: PhantomData }
    }

    /// How many rows the whole matrix has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many columns the whole matrix has.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The first element, for `unsafe` code that shares the matrix out in a way of its own.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }

    #[inline]
    fn start_of_row(&self, row: usize) -> Option<(usize, *mut T)> {
        // SAFETY: the row is inside the matrix.
        (row < self.rows).then(|| (row, unsafe { self.start.add(row * self.columns) }))
    }

    /// # Safety
    /// In that row, the columns of this place belong to this thread.
    #[inline]
    unsafe fn part_of_row(
        &mut self,
        row: usize,
        across: Side,
    ) -> Option<(usize, impl Iterator<Item = (usize, &mut T)>)> {
        let (row, start) = self.start_of_row(row)?;
        // SAFETY: each column is inside the row and comes once.
        let element = move |column| (column, unsafe { &mut *start.add(column) });
        Some((row, strided(across.first, across.threads, self.columns).map(element)))
    }
}

impl<T, const N: usize> Disjoint2<'_, T, RowPerWarp<Chunks<N>>> {
    /// This warp's row, unless the matrix ends before it, and this lane's chunks with their first columns.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, impl Iterator<Item = (usize, &mut [T])>)> {
        let (row, start) = self.start_of_row(warp::index_in_launch())?;
        // SAFETY: no other warp has this row, and no other lane's chunks leave the same remainder.
        Some((row, unsafe { chunks::<T, N>(start, self.columns, warp::lane(), warp::SIZE) }))
    }
}

impl<T, const N: usize> Disjoint2<'_, T, RowPerBlock<Chunks<N>>> {
    /// This block's row, unless the matrix ends before it, and this thread's chunks with their first columns.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, impl Iterator<Item = (usize, &mut [T])>)> {
        let (row, start) = self.start_of_row(thread::block_index())?;
        // SAFETY: as for a warp's row.
        Some((row, unsafe {
            chunks::<T, N>(start, self.columns, thread::index_in_block(), thread::count_in_block())
        }))
    }
}

impl<T> Disjoint2<'_, T, RowPerWarp> {
    /// This warp's row, unless the matrix ends before it, and this lane's elements with their columns.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, impl Iterator<Item = (usize, &mut T)>)> {
        let across = Side { first: warp::lane(), threads: warp::SIZE };
        // SAFETY: no other warp has this row, and no other lane's columns leave the same remainder.
        unsafe { self.part_of_row(warp::index_in_launch(), across) }
    }
}

impl<T> Disjoint2<'_, T, RowPerBlock> {
    /// This block's row, unless the matrix ends before it, and this thread's elements with their
    /// columns.
    #[inline]
    pub fn mine(&mut self) -> Option<(usize, impl Iterator<Item = (usize, &mut T)>)> {
        let across = Side { first: thread::index_in_block(), threads: thread::count_in_block() };
        // SAFETY: as for a warp's row.
        unsafe { self.part_of_row(thread::block_index(), across) }
    }
}

impl<T> Disjoint2<'_, T, PerThread> {
    /// This thread's element with its row and column, unless it is outside the matrix.
    #[inline]
    pub fn mine(&mut self) -> Option<((usize, usize), &mut T)> {
        let row = Side::of_rows().first;
        let column = Side::of_columns().first;
        if row >= self.rows || column >= self.columns {
            return None;
        }
        // SAFETY: it is inside the matrix, and no other thread has this row and column.
        Some(((row, column), unsafe { &mut *self.start.add(row * self.columns + column) }))
    }

    /// All of this thread's elements, row by row, so that a launch of any size covers the matrix.
    #[inline]
    pub fn all_mine(&mut self) -> impl Iterator<Item = ((usize, usize), &mut T)> {
        let Self { start, rows, columns, .. } = *self;
        let down = Side::of_rows();
        let across = Side::of_columns();
        // `flat_map` would say the same, and makes a loop that is twice as slow.
        let mut row = if across.first < columns { down.first } else { rows };
        let mut column = across.first;
        std::iter::from_fn(move || {
            let place = Some((row, column)).filter(|_| row < rows)?;
            // SAFETY: each place is inside the matrix and comes once, and no other thread's rows and
            // columns both leave the same remainders.
            let element = unsafe { &mut *start.add(row * columns + column) };
            if across.threads < columns - column {
                column += across.threads;
            } else {
                column = across.first;
                row = row.saturating_add(down.threads);
            }
            Some((place, element))
        })
    }
}
