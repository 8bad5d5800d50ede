//! Writes a tile of sums to its matrix.

use std::array::from_fn;

use half::{bf16, f16};

use super::{Sums, require_whole_warp};
use crate::owner::Warpgroups;
use crate::{Tile, machine, unrolled, vector, warp};

/// What sums can be stored as: `f32`, `f16` or `bf16`.
pub trait Stored: sealed::Pairs {}

mod sealed {
    pub trait Pairs: Copy {
        /// The bytes of two values.
        type Pair: crate::warp::Number;

        fn pair(first: f32, second: f32) -> Self::Pair;
    }
}

macro_rules! stored {
    ($($ty:ty: $pair:ty = |$first:ident, $second:ident| $body:expr;)*) => {$(
        impl Stored for $ty {}
        impl sealed::Pairs for $ty {
            type Pair = $pair;

            #[inline]
            fn pair($first: f32, $second: f32) -> $pair {
                $body
            }
        }
    )*};
}

stored! {
    f32: [f32; 2] = |first, second| [first, second];
    f16: u32 = |first, second| machine::round_pair(false, first, second);
    bf16: u32 = |first, second| machine::round_pair(true, first, second);
}

impl<T: Stored, const R: usize, const C: usize, const DOWN: usize, const ACROSS: usize>
    Tile<'_, T, R, C, Warpgroups<DOWN, ACROSS>>
{
    /// Rounds the sums to `T`, and writes them 16 bytes at a time where their addresses allow that. What lies outside the
    /// matrix is dropped.
    ///
    /// # Panics
    /// If a lane of the warp has returned.
    #[inline]
    #[track_caller]
    pub fn store(&mut self, sums: Sums<R, C, Warpgroups<DOWN, ACROSS>>) {
        require_whole_warp();
        if const { size_of::<T>() == 2 } {
            self.store_pieces::<4, 8>(&sums)
        } else {
            self.store_pieces::<2, 4>(&sums)
        }
    }

    /// A lane has one pair in each run of 8 columns. So `LANES` neighbours trade their pairs of as many runs, and each then
    /// has a piece of `WIDTH` elements in one of those runs.
    #[inline]
    fn store_pieces<const LANES: usize, const WIDTH: usize>(
        &mut self,
        sums: &Sums<R, C, Warpgroups<DOWN, ACROSS>>,
    ) {
        let part = Sums::<R, C, Warpgroups<DOWN, ACROSS>>::PART;
        let pieces = || {
            unrolled(0..part.sums() / WIDTH).map(|piece| {
                let first = piece / 2 * 4 * LANES + piece % 2 * 2;
                let pairs: [T::Pair; LANES] = from_fn(|run| {
                    T::pair(sums.values[first + 4 * run], sums.values[first + 4 * run + 1])
                });
                // SAFETY: both have 16 bytes, and any bits are a `T`.
                (part.offset(first), unsafe {
                    std::mem::transmute_copy::<_, [T; WIDTH]>(&transpose(pairs))
                })
            })
        };
        let ((top, left), (rows, columns), own) = (self.origin(), self.size, warp::lane() % LANES);
        let (row, column) = part.first_place();
        let (row, column) = (top + row, left + column - 2 * own + 8 * own);
        let is_aligned = vector::is_aligned::<T, WIDTH>(
            self.matrix.addr() | columns.wrapping_mul(size_of::<T>()),
        );
        // SAFETY: each place follows from this thread's number, and no other thread has it.
        unsafe {
            if vector::fits(top, R, rows) & vector::fits(left, C, columns) & is_aligned {
                let start = self.matrix.add(row * columns + column);
                for ((down, across), values) in pieces() {
                    vector::write_wide(start.add(down * columns).add(across), values);
                }
            } else {
                let (row, column) = (machine::opaque(row), machine::opaque(column));
                for ((down, across), values) in pieces() {
                    self.write(row + down, column + across, [values]);
                }
            }
        }
    }
}

/// Among each `LANES` neighbours, item `i` of lane `j` becomes item `j` of lane `i`.
#[inline]
fn transpose<P: warp::Number, const LANES: usize>(mut items: [P; LANES]) -> [P; LANES] {
    for bit in unrolled(0..LANES.ilog2()).map(|power| 1 << power) {
        let is_upper = warp::lane() & bit != 0;
        for lower in unrolled(0..LANES).filter(|index| index & bit == 0) {
            let (low, high) = (items[lower], items[lower | bit]);
            let got = warp::exchange_with_present(
                if is_upper { low } else { high },
                warp::Source::Xor,
                bit,
            );
            items[lower] = if is_upper { got } else { low };
            items[lower | bit] = if is_upper { high } else { got };
        }
    }
    items
}
