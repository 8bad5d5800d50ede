//! Writes a tile of sums to its matrix.

use std::array::from_fn;
use std::mem::transmute_copy;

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
        let (columns, part) = (self.size.1, Sums::<R, C, Warpgroups<DOWN, ACROSS>>::PART);
        if !(self.matrix.addr() | columns.wrapping_mul(size_of::<T>())).is_multiple_of(16) {
            let (row, column) = part.first_place();
            let pairs = unrolled(0..part.sums() / 2)
                .map(|pair| (2 * pair, T::pair(sums.values[2 * pair], sums.values[2 * pair + 1])));
            // SAFETY: the places are this thread's, and a pair is two values.
            self.for_inside((machine::opaque(row), column), pairs, |to, room, pair| unsafe {
                let [first, second]: [T; 2] = transmute_copy(&pair);
                to.write(first);
                if room > 1 {
                    to.add(1).write(second);
                }
            });
        } else if const { size_of::<T>() == 2 } {
            self.store_pieces::<4, 8>(&sums)
        } else {
            self.store_pieces::<2, 4>(&sums)
        }
    }

    /// A lane has one pair in each run of 8 columns. So `LANES` neighbours trade their pairs of as many runs, and each then
    /// has a piece of `WIDTH` elements in one of those runs. The matrix's rows are aligned, and so are made of whole pieces.
    #[inline]
    fn store_pieces<const LANES: usize, const WIDTH: usize>(
        &mut self,
        sums: &Sums<R, C, Warpgroups<DOWN, ACROSS>>,
    ) {
        let part = Sums::<R, C, Warpgroups<DOWN, ACROSS>>::PART;
        let pieces = unrolled(0..part.sums() / WIDTH).map(|piece| {
            let first = piece / 2 * 4 * LANES + piece % 2 * 2;
            let pair_of =
                |run| T::pair(sums.values[first + 4 * run], sums.values[first + 4 * run + 1]);
            (first, transpose::<_, LANES>(from_fn(pair_of)))
        });
        let ((row, column), own) = (part.first_place(), warp::lane() % LANES);
        // SAFETY: the places follow from this thread's number, and no other thread has them. The pairs have 16 bytes.
        self.for_inside((row, column - 2 * own + 8 * own), pieces, |to, _, pairs| unsafe {
            vector::write_wide(to, transmute_copy::<_, [T; WIDTH]>(&pairs))
        });
    }

    /// Each item has the index of a sum, whose offset counts from this place in the tile. For those that lie inside the matrix,
    /// it calls the function with the address and the number of columns from there on.
    #[inline]
    fn for_inside<Item>(
        &self,
        (row, column): (usize, usize),
        items: impl Iterator<Item = (usize, Item)>,
        write: impl Fn(*mut T, usize, Item),
    ) {
        let (part, (rows, columns)) = (Sums::<R, C, Warpgroups<DOWN, ACROSS>>::PART, self.size);
        let (row, column) = (self.origin().0 + row, self.origin().1 + column);
        // In 32 bits, each test below is one instruction.
        let (height, width) =
            (rows.saturating_sub(row).min(R) as u32, columns.saturating_sub(column).min(C) as u32);
        let start = self.matrix.wrapping_add(row.wrapping_mul(columns).wrapping_add(column));
        for (index, item) in items {
            let (down, across) = part.offset(index);
            if ((down as u32) < height) & ((across as u32) < width) {
                write(
                    start.wrapping_add(down * columns).wrapping_add(across),
                    width as usize - across,
                    item,
                );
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
