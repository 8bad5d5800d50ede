//! The sums of a tile, which tensor cores add products to.

pub(crate) mod factors;
pub(crate) mod product;
mod store;

use std::marker::PhantomData;

pub use factors::{Half, LeftFactor, RightFactor};
pub use store::Stored;

use crate::owner::Warpgroups;
use crate::{machine, thread, warp};

/// The threads of a warpgroup, and the rows that they cover at once: 16 for each warp.
pub(crate) const GROUP_THREADS: usize = 128;
pub(crate) const BAND: usize = 64;
/// The most sums that a thread holds. Stable Rust cannot compute an array's length from a tile's size, so every tile has
/// room for these, and the compiler drops the ones that are not used.
pub(crate) const MOST: usize = 192;
/// The most rows and columns in which a thread has sums.
const MOST_ROWS: usize = 8;
const MOST_COLUMNS: usize = 64;

/// Where a thread's sums are in its tile. This is the order of the tensor cores' registers: in each band of 64 rows, and in
/// each run of 8 columns, a thread has two neighbours in one row and two more 8 rows below.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// The size of a warpgroup's part of the tile.
    pub height: usize,
    pub width: usize,
    /// How many warpgroups are side by side.
    pub across: usize,
}

impl Part {
    pub const fn of(rows: usize, columns: usize, down: usize, across: usize) -> Self {
        assert!(down > 0 && across > 0 && down * across <= 8, "a block has 1 to 8 warpgroups");
        assert!(
            rows > 0 && rows.is_multiple_of(down * BAND),
            "each warpgroup needs a multiple of 64 rows"
        );
        assert!(
            columns > 0 && columns.is_multiple_of(across * 32),
            "each warpgroup needs a multiple of 32 columns"
        );
        let part = Self { height: rows / down, width: columns / across, across };
        assert!(
            part.height <= 256 && part.width <= 256,
            "a warpgroup has at most 256 rows and 256 columns"
        );
        assert!(
            part.sums() <= MOST,
            "a thread has room for 192 sums. Use a smaller tile or more warpgroups"
        );
        part
    }

    /// How many sums each thread has.
    #[inline]
    pub const fn sums(self) -> usize {
        self.height * self.width / GROUP_THREADS
    }

    /// In how many rows those are.
    #[inline]
    pub const fn rows(self) -> usize {
        2 * self.height / BAND
    }

    /// The row and the column at which this warpgroup's part starts.
    #[inline]
    pub fn origin(self) -> (usize, usize) {
        let group = thread::index_in_block() / GROUP_THREADS;
        (group / self.across * self.height, group % self.across * self.width)
    }

    /// Which of the thread's rows has the sum with this index.
    #[inline]
    pub fn own_row(self, index: usize) -> usize {
        index / (self.width / 2) * 2 + index / 2 % 2
    }

    /// The row and the column of the thread's first sum.
    #[inline]
    pub fn first_place(self) -> (usize, usize) {
        let ((top, left), lane) = (self.origin(), warp::lane());
        (top + warp::index() % 4 * 16 + lane / 4, left + lane % 4 * 2)
    }

    /// How far the sum with this index is below the first, and to its right.
    #[inline]
    pub fn offset(self, index: usize) -> (usize, usize) {
        let own_row = self.own_row(index);
        (own_row / 2 * BAND + own_row % 2 * 8, index % (self.width / 2) / 4 * 8 + index % 2)
    }

    /// The row and the column of the sum with this index.
    #[inline]
    pub fn place(self, index: usize) -> (usize, usize) {
        let ((top, left), (down, across)) = (self.first_place(), self.offset(index));
        (top + down, left + across)
    }
}

/// A tile of `f32` sums, which the threads of a block hold in their registers. `Share` is its [`Warpgroups`].
///
/// Each thread makes one and calls the same methods, and each method works on that thread's own sums.
///
/// ```
/// use gpu_device::{Disjoint2, Ring, Staged, Sums, Tiled, Tiles, Warpgroups, cpu, f16, kernel};
///
/// /// The product of `x`, which has up to 64 columns, and its transpose.
/// #[kernel(block = 128)]
/// fn gram(
///     x: Tiled<f16, 64, 64>,
///     mut y: Disjoint2<f32, Tiles<64, 64, Warpgroups<1>>>,
///     mut ring: Ring<(Staged<f16, 64, 64>, Staged<f16, 64, 64>), 1>,
/// ) {
///     for mut tile in y.all_mine() {
///         let (top, left) = tile.origin();
///         ring.push((x.at(top, 0), x.at(left, 0)));
///         tile.store(ring.pop(|(a, b)| Sums::product(a, b.transposed())));
///     }
/// }
///
/// let mut y = [0.0];
/// cpu::launch!(cpu::Launch::cover(), gram((&[f16::from_f32(3.0); 8], 8), (&mut y, 1), _));
/// assert_eq!(y, [72.0]);
/// ```
#[must_use]
pub struct Sums<const ROWS: usize, const COLUMNS: usize, Share> {
    values: [f32; MOST],
    /// The raw pointer keeps it in its thread.
    share: PhantomData<*mut Share>,
}

impl<const R: usize, const C: usize, Share> Clone for Sums<R, C, Share> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<const R: usize, const C: usize, Share> Copy for Sums<R, C, Share> {}

impl<const R: usize, const C: usize, const DOWN: usize, const ACROSS: usize>
    Sums<R, C, Warpgroups<DOWN, ACROSS>>
{
    const PART: Part = Part::of(R, C, DOWN, ACROSS);

    /// A tile of zeros.
    #[inline]
    pub fn zero() -> Self {
        const { _ = Self::PART };
        Self { values: [0.0; MOST], share: PhantomData }
    }

    /// Sets each sum to what the function gives for its row and column in the tile, and its value.
    #[inline]
    pub fn map(self, mut change: impl FnMut(usize, usize, f32) -> f32) -> Self {
        self.map_indexed(|index, sum| {
            let (row, column) = Self::PART.place(index);
            change(row, column, sum)
        })
    }

    /// Sets each sum to what the function gives for its value and for its column's, such as a bias. The slice starts at the
    /// tile's first column, and columns past its end get `T::default()`.
    #[inline]
    pub fn zip_columns<T: Copy + Default>(
        self,
        columns: &[T],
        mut change: impl FnMut(f32, T) -> f32,
    ) -> Self {
        let (left, mut own) = (Self::PART.first_place().1, [T::default(); MOST_COLUMNS]);
        let offsets = || {
            crate::unrolled(0..Self::PART.width / 4).map(|index| (index, index / 2 * 8 + index % 2))
        };
        if let Some(whole) = columns.first_chunk::<C>() {
            offsets().for_each(|(index, across)| own[index] = whole[left + across]);
        } else {
            let rest = columns.get(machine::opaque(left)..).unwrap_or_default();
            offsets().for_each(|(index, across)| {
                own[index] = rest.get(across).copied().unwrap_or_default()
            });
        }
        self.map_indexed(|index, sum| {
            change(sum, own[Self::PART.offset(index).1 / 8 * 2 + index % 2])
        })
    }

    #[inline]
    fn map_indexed(mut self, mut change: impl FnMut(usize, f32) -> f32) -> Self {
        for index in crate::unrolled(0..Self::PART.sums()) {
            self.values[index] = change(index, self.values[index]);
        }
        self
    }
}

/// These need each row to be in one warpgroup.
impl<const R: usize, const C: usize, const DOWN: usize> Sums<R, C, Warpgroups<DOWN>> {
    /// Combines the sums of each row. `combine` should be commutative and associative, as a sum or a maximum is.
    ///
    /// # Panics
    /// If a lane of the warp has returned.
    #[inline]
    #[track_caller]
    pub fn reduce_rows(&self, combine: impl Fn(f32, f32) -> f32) -> PerRow<R, Warpgroups<DOWN>> {
        require_whole_warp();
        let mut result = PerRow::splat(0.0);
        for own_row in crate::unrolled(0..Self::PART.rows()) {
            let first = own_row / 2 * (C / 2) + own_row % 2 * 2;
            // Two chains do not wait for each other.
            let mut pair = [self.values[first], self.values[first + 1]];
            for run in crate::unrolled(1..C / 8) {
                pair = [0, 1].map(|side| combine(pair[side], self.values[first + 4 * run + side]));
            }
            let with_neighbour = |value, mask| {
                combine(value, warp::exchange_with_present(value, warp::Source::Xor, mask))
            };
            result.values[own_row] =
                with_neighbour(with_neighbour(combine(pair[0], pair[1]), 1), 2);
        }
        result
    }

    /// Sets each sum to what the function gives for its value and for its row's.
    #[inline]
    pub fn zip_rows(
        self,
        rows: PerRow<R, Warpgroups<DOWN>>,
        mut change: impl FnMut(f32, f32) -> f32,
    ) -> Self {
        self.map_indexed(|index, sum| change(sum, rows.values[Self::PART.own_row(index)]))
    }
}

/// One `f32` for each row of a tile of [`Sums`]. A thread holds those of its own rows.
#[must_use]
pub struct PerRow<const ROWS: usize, Share> {
    values: [f32; MOST_ROWS],
    share: PhantomData<*mut Share>,
}

impl<const R: usize, Share> Clone for PerRow<R, Share> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<const R: usize, Share> Copy for PerRow<R, Share> {}

impl<const R: usize, const DOWN: usize> PerRow<R, Warpgroups<DOWN>> {
    /// This value for each row.
    #[inline]
    pub fn splat(value: f32) -> Self {
        Self { values: [value; MOST_ROWS], share: PhantomData }
    }

    /// Applies the function to each row's value.
    #[inline]
    pub fn map(self, mut change: impl FnMut(f32) -> f32) -> Self {
        self.zip(self, |value, _| change(value))
    }

    /// Combines each row's value with the other's.
    #[inline]
    pub fn zip(mut self, other: Self, mut combine: impl FnMut(f32, f32) -> f32) -> Self {
        for own_row in crate::unrolled(0..const { Part::of(R, 32, DOWN, 1).rows() }) {
            self.values[own_row] = combine(self.values[own_row], other.values[own_row]);
        }
        self
    }
}

#[inline]
#[track_caller]
fn require_whole_warp() {
    assert!(
        warp::ballot(true) == u32::MAX,
        "a lane of this warp has returned, and its sums are missing"
    );
}
