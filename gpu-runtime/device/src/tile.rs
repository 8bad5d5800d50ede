//! A block's tile of a matrix, in which each thread writes patches of its own.

use std::marker::PhantomData;

use crate::matrix::is_wide_patch;
use crate::owner::sealed::Cover;
use crate::owner::{Patches, Tiles, for_own_indices};
use crate::thread::{self, strided};
use crate::{Disjoint2, Matrix, vector};

/// One tile of a [`Disjoint2`] whose owner is [`Tiles`]. It may reach past the matrix's edges.
pub struct Tile<'a, T, const ROWS: usize, const COLUMNS: usize, Share = Patches<1, 1>> {
    matrix: *mut T,
    size: (usize, usize),
    origin: (usize, usize),
    borrow: PhantomData<(&'a mut [T], Share)>,
}

impl<T, const R: usize, const C: usize, const H: usize, const W: usize>
    Disjoint2<'_, T, Tiles<R, C, Patches<H, W>>>
{
    /// This block's tile, unless the matrix ends before it.
    #[inline]
    pub fn mine(&mut self) -> Option<Tile<'_, T, R, C, Patches<H, W>>> {
        self.all_mine().next()
    }

    /// All of this block's tiles, so that a grid of any size covers the matrix.
    #[inline]
    pub fn all_mine(&mut self) -> impl Iterator<Item = Tile<'_, T, R, C, Patches<H, W>>> {
        let (height, width) = const { <Tiles<R, C, Patches<H, W>>>::PART };
        let (matrix, size) = (self.as_mut_ptr(), (self.rows(), self.columns()));
        let across = size.1.div_ceil(width);
        let (first, blocks) = (thread::block_index(), thread::grid_dim().volume());
        // Each tile comes once, and no other block's numbers leave the same remainder.
        strided(first, blocks, size.0.div_ceil(height) * across).map(move |number| {
            let row = number / across.max(1);
            Tile {
                matrix,
                size,
                origin: (row * height, (number - row * across) * width),
                borrow: PhantomData,
            }
        })
    }
}

impl<T: Copy, const R: usize, const C: usize, const H: usize, const W: usize>
    Tile<'_, T, R, C, Patches<H, W>>
{
    /// The row and the column of the matrix at which it starts.
    #[inline]
    pub fn origin(&self) -> (usize, usize) {
        self.origin
    }

    /// The row and the column of the tile at which this thread's first patch starts.
    #[inline]
    pub fn first_patch(&self) -> (usize, usize) {
        Self::place_of(thread::index_in_block())
    }

    #[inline]
    fn place_of(patch: usize) -> (usize, usize) {
        (patch / (C / W) * H, patch % (C / W) * W)
    }

    /// Sets each of this thread's patches to what the function gives for its row and column in the tile. What lies
    /// outside the matrix is dropped.
    #[inline]
    pub fn fill(&mut self, mut patch_at: impl FnMut(usize, usize) -> [[T; W]; H]) {
        for_own_indices(R / H * (C / W), |patch| {
            let (row, column) = Self::place_of(patch);
            // SAFETY: the patch is this thread's.
            unsafe {
                self.write(self.origin.0 + row, self.origin.1 + column, patch_at(row, column))
            };
        });
    }

    /// As [`fill`](Self::fill), but the function also gets the patch as it is, with `T::default()` outside the matrix.
    #[inline]
    pub fn update(&mut self, mut change: impl FnMut(usize, usize, [[T; W]; H]) -> [[T; W]; H])
    where
        T: Default,
    {
        let Self { matrix, size: (rows, columns), origin: (top, left), .. } = *self;
        // SAFETY: it reads only patches of this thread's, each before that is written, and makes no reference.
        let old = unsafe { Matrix::new(matrix, rows, columns, columns) };
        self.fill(|row, column| change(row, column, old.patch(top + row, left + column)));
    }

    /// # Safety
    /// The patch at this place of the matrix is this thread's.
    #[inline]
    unsafe fn write(&self, row: usize, column: usize, patch: [[T; W]; H]) {
        let (rows, columns) = self.size;
        let first = self.matrix.wrapping_add(row.wrapping_mul(columns).wrapping_add(column));
        if is_wide_patch::<T, H, W>(first, (row, column), self.size, columns) {
            // SAFETY: each row of the patch is inside the matrix, and aligned.
            return (0..H).for_each(|down| unsafe {
                vector::write_wide(first.add(down * columns), patch[down])
            });
        }
        for (down, values) in patch.iter().enumerate() {
            for (across, value) in values.iter().enumerate() {
                if (row + down < rows) & (column + across < columns) {
                    // SAFETY: it is inside the matrix.
                    unsafe { first.add(down * columns + across).write(*value) };
                }
            }
        }
    }
}
