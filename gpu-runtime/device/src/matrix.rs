//! A matrix that a kernel only reads.

use std::array::from_fn;
use std::marker::PhantomData;

use crate::{machine, vector};

/// A row-major matrix that any thread can read. The host passes `(&buffer, columns)`, or `(&buffer, columns, pitch)`
/// if a row starts `pitch` elements after the one before it. It has as many rows as fit in the buffer.
pub struct Matrix<'a, T> {
    pub(crate) start: *const T,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) pitch: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice. The closure of `fill` needs this.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Send for Matrix<'_, T> {}

impl<'a, T: Copy> Matrix<'a, T> {
    /// # Safety
    /// Each of the rows is valid and aligned, and nothing writes it for `'a`.
    #[inline]
    pub(crate) unsafe fn new(start: *const T, rows: usize, columns: usize, pitch: usize) -> Self {
        Self { start, rows, columns, pitch, borrow: PhantomData }
    }

    /// How many rows it has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many columns it has.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    #[track_caller]
    pub fn row(&self, row: usize) -> &'a [T] {
        assert!(row < self.rows, "the matrix has no such row");
        // SAFETY: the promise made to `new`.
        unsafe { std::slice::from_raw_parts(self.start.add(row * self.pitch), self.columns) }
    }

    /// One element, unless it is outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> Option<T> {
        // SAFETY: it is inside the matrix.
        (row < self.rows && column < self.columns)
            .then(|| unsafe { self.start.add(row * self.pitch + column).read() })
    }

    /// `H` rows of `W` elements from this place on, in wide loads where their addresses allow that.
    ///
    /// What lies outside the matrix reads as `T::default()`. Indices wrap, so `0usize.wrapping_sub(1)` is the place
    /// before the first.
    #[inline]
    pub fn patch<const H: usize, const W: usize>(&self, row: usize, column: usize) -> [[T; W]; H]
    where
        T: Default,
    {
        let first = self.start.wrapping_add(row.wrapping_mul(self.pitch).wrapping_add(column));
        if is_wide_patch::<T, H, W>(first, (row, column), (self.rows, self.columns), self.pitch) {
            // SAFETY: each row of the patch is inside the matrix, and aligned.
            return from_fn(|down| unsafe { vector::read_wide(first.add(down * self.pitch)) });
        }
        let (row, column) = (machine::opaque(row), machine::opaque(column));
        let element = |down, across| {
            self.get(row.wrapping_add(down), column.wrapping_add(across)).unwrap_or_default()
        };
        from_fn(|down| from_fn(|across| element(down, across)))
    }
}

/// Whether the patch at this place is inside a matrix of this size, with each row aligned for wide accesses.
#[inline]
pub(crate) fn is_wide_patch<T, const H: usize, const W: usize>(
    first: *const T,
    (row, column): (usize, usize),
    (rows, columns): (usize, usize),
    pitch: usize,
) -> bool {
    // Without short circuits, this is one branch.
    vector::fits(row, H, rows)
        & vector::fits(column, W, columns)
        & vector::is_aligned::<T, W>(
            first.addr() | if H > 1 { pitch.wrapping_mul(size_of::<T>()) } else { 0 },
        )
}
