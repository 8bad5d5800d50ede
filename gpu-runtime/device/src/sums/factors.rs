//! What can stand on each side of a product.

use half::{bf16, f16};

use super::{MOST, Sums};
use crate::owner::Warpgroups;
use crate::ring::{Bits, Control, Staged, Transposed};
use crate::{machine, unrolled};

/// `f16` or `bf16`, which tensor cores multiply.
pub trait Half: Bits + super::Stored + sealed::Half {}

impl Half for f16 {}
impl sealed::Half for f16 {
    const IS_BF16: bool = false;
}

impl Half for bf16 {}
impl sealed::Half for bf16 {
    const IS_BF16: bool = true;
}

/// Where a factor is, and which of its sides lies along the rows of its tile. gpu-build knows these numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Registers = 0,
    /// Each row of the tile has the terms of one row or column of the product.
    TermsInRows = 1,
    TermsInColumns = 2,
}

/// What is known of a factor while compiling.
#[derive(Clone, Copy)]
pub struct Layout {
    pub order: Order,
    /// The rows of its tile.
    pub rows: usize,
}

/// The left side of a product: a [`Staged`] tile, a [`Transposed`] one, or [`Sums`], which are rounded to `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a left factor of `{T}` with {ROWS} rows and {TERMS} columns",
    note = "it can be a `Staged` tile, its `transposed()`, or `Sums` with the same `Warpgroups`, none of them side by side"
)]
pub trait LeftFactor<T, const ROWS: usize, const TERMS: usize, Share>: sealed::Left<T> {}

/// The right side of a product: a [`Staged`] tile or a [`Transposed`] one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a right factor of `{T}` with {TERMS} rows and {COLUMNS} columns",
    note = "it can be a `Staged` tile, or its `transposed()`"
)]
pub trait RightFactor<T, const TERMS: usize, const COLUMNS: usize>: sealed::Right {}

pub(super) mod sealed {
    use super::{Control, Layout, MOST};

    pub trait Half {
        const IS_BF16: bool;
    }

    pub trait Left<T> {
        const LAYOUT: Layout;

        /// Returns its tile, or else puts this thread's values in `pairs` and returns null.
        fn prepare(&self, pairs: &mut [u32; MOST / 2]) -> *const u8;
    }

    pub trait Right {
        const LAYOUT: Layout;

        fn tile(&self) -> (*const u8, *mut Control);
    }
}

impl<T: Half, const R: usize, const K: usize, Share> LeftFactor<T, R, K, Share>
    for Staged<T, R, K>
{
}
impl<T, const R: usize, const K: usize> sealed::Left<T> for Staged<T, R, K> {
    const LAYOUT: Layout = Layout { order: Order::TermsInRows, rows: R };

    #[inline]
    fn prepare(&self, _: &mut [u32; MOST / 2]) -> *const u8 {
        self.start
    }
}

impl<T: Half, const R: usize, const K: usize, Share> LeftFactor<T, R, K, Share>
    for Transposed<T, R, K>
{
}
impl<T, const R: usize, const K: usize> sealed::Left<T> for Transposed<T, R, K> {
    const LAYOUT: Layout = Layout { order: Order::TermsInColumns, rows: K };

    #[inline]
    fn prepare(&self, _: &mut [u32; MOST / 2]) -> *const u8 {
        self.0.start
    }
}

impl<T: Half, const R: usize, const K: usize, const DOWN: usize>
    LeftFactor<T, R, K, Warpgroups<DOWN>> for Sums<R, K, Warpgroups<DOWN>>
{
}
impl<T: Half, const R: usize, const K: usize, const DOWN: usize> sealed::Left<T>
    for Sums<R, K, Warpgroups<DOWN>>
{
    const LAYOUT: Layout = Layout { order: Order::Registers, rows: 0 };

    /// The tensor cores take a left factor in the order in which they give sums.
    #[inline]
    fn prepare(&self, pairs: &mut [u32; MOST / 2]) -> *const u8 {
        for pair in unrolled(0..Self::PART.sums() / 2) {
            pairs[pair] =
                machine::round_pair(T::IS_BF16, self.values[2 * pair], self.values[2 * pair + 1]);
        }
        std::ptr::null()
    }
}

impl<T: Half, const K: usize, const C: usize> RightFactor<T, K, C> for Staged<T, K, C> {}
impl<T, const K: usize, const C: usize> sealed::Right for Staged<T, K, C> {
    const LAYOUT: Layout = Layout { order: Order::TermsInColumns, rows: K };

    #[inline]
    fn tile(&self) -> (*const u8, *mut Control) {
        (self.start, self.control)
    }
}

impl<T: Half, const K: usize, const C: usize> RightFactor<T, K, C> for Transposed<T, K, C> {}
impl<T, const K: usize, const C: usize> sealed::Right for Transposed<T, K, C> {
    const LAYOUT: Layout = Layout { order: Order::TermsInRows, rows: C };

    #[inline]
    fn tile(&self) -> (*const u8, *mut Control) {
        (self.0.start, self.0.control)
    }
}
