//! A block's tile of a matrix, in which each thread writes patches or sums of its own.

use std::marker::PhantomData;

use crate::matrix::is_wide_patch;
use crate::owner::sealed::Cover;
use crate::owner::{Patches, TileShare, Tiles, for_own_indices};
use crate::thread::{self, strided};
use crate::{Disjoint2, Matrix, vector};

/// How many rows of tiles a band has, where tiles are numbered in bands.
const BAND: usize = 16;

/// One tile of a [`Disjoint2`] whose owner is [`Tiles`]. It may reach past the matrix's edges.
pub struct Tile<'a, T, const ROWS: usize, const COLUMNS: usize, Share = Patches<1, 1>> {
    pub(crate) matrix: *mut T,
    pub(crate) size: (usize, usize),
    origin: (usize, usize),
    borrow: PhantomData<(&'a mut [T], Share)>,
}

impl<T, const R: usize, const C: usize, Share: TileShare> Disjoint2<'_, T, Tiles<R, C, Share>> {
    /// This block's tile, unless the matrix ends before it.
    #[inline]
    pub fn mine(&mut self) -> Option<Tile<'_, T, R, C, Share>> {
        self.all_mine().next()
    }

    /// All of this block's tiles, so that a grid of any size covers the matrix.
    #[inline]
    pub fn all_mine(&mut self) -> impl Iterator<Item = Tile<'_, T, R, C, Share>> {
        let (matrix, size) = (self.as_mut_ptr(), (self.rows(), self.columns()));
        let (height, width) = const { <Tiles<R, C, Share>>::PART };
        let (down, across) = (size.0.div_ceil(height), size.1.div_ceil(width));
        let (first, blocks) = (thread::block_index(), thread::grid_dim().volume());
        // Each tile comes once, and no other block's numbers leave the same remainder.
        strided(first, blocks, down * across).map(move |number| {
            let (row, column) = if Share::IS_IN_WARPGROUPS {
                in_bands(number, down, across)
            } else {
                divide(number, across)
            };
            Tile { matrix, size, origin: (row * height, column * width), borrow: PhantomData }
        })
    }
}

/// The quotient and the remainder.
#[inline]
fn divide(number: usize, divisor: usize) -> (usize, usize) {
    let quotient = number / divisor.max(1);
    (quotient, number - quotient * divisor)
}

/// Numbers the tiles column by column within each band of rows. It starts at the bottom, where a triangular problem such as
/// causal attention has its longest work.
#[inline]
fn in_bands(number: usize, down: usize, across: usize) -> (usize, usize) {
    let (band, in_band) = divide(number, BAND * across);
    let rows_left = down - band * BAND;
    let (column, row) = divide(in_band, rows_left.min(BAND));
    (rows_left - 1 - row, column)
}

impl<T, const R: usize, const C: usize, Share> Tile<'_, T, R, C, Share> {
    /// The row and the column of the matrix at which it starts.
    #[inline]
    pub fn origin(&self) -> (usize, usize) {
        self.origin
    }
}

impl<T: Copy, const R: usize, const C: usize, const H: usize, const W: usize>
    Tile<'_, T, R, C, Patches<H, W>>
{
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
