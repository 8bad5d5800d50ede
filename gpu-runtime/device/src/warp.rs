//! Exchanges among the 32 threads of a warp, which are its *lanes*.
//!
//! Every lane that has not returned must make the same call. A warp whose lanes wait at different
//! calls hangs on a GPU, and panics on the CPU. A lane that has returned, or that the block does not
//! have, takes no part in a vote or a reduction. A shuffle that asks for its value gives the asking
//! lane's own.

use half::{bf16, f16};

use crate::{machine, thread};

/// How many lanes a warp has. On AMD's GPUs, a wavefront of 64 is two warps.
pub const SIZE: usize = 32;

/// What lanes can exchange: integers and floats, and arrays of them.
pub trait Number: sealed::Words {}

mod sealed {
    pub trait Words: Copy {
        /// How often `map_words` calls its function.
        const WORDS: usize = size_of::<Self>().div_ceil(4);

        /// Replaces each 32 bits of the value.
        fn map_words(self, replace: &impl Fn(u32) -> u32) -> Self;
    }
}

macro_rules! numbers {
    ($($($ty:ty),* => |$value:ident, $replace:ident| $body:expr;)*) => {$($(
        impl Number for $ty {}
        impl sealed::Words for $ty {
            #[inline]
            fn map_words(self, $replace: &impl Fn(u32) -> u32) -> Self {
                let $value = self;
                $body
            }
        }
    )*)*};
}

numbers! {
    u8, i8, u16, i16, u32, i32 => |value, replace| replace(value as u32) as Self;
    u64, i64, usize, isize => |value, replace| {
        let low = replace(value as u32);
        let high = replace((value as u64 >> 32) as u32);
        (u64::from(high) << 32 | u64::from(low)) as Self
    };
    f16, bf16, f32, f64 => |value, replace| Self::from_bits(value.to_bits().map_words(replace));
}

impl<T: Number, const N: usize> Number for [T; N] {}

impl<T: Number, const N: usize> sealed::Words for [T; N] {
    const WORDS: usize = N * T::WORDS;

    #[inline]
    fn map_words(self, replace: &impl Fn(u32) -> u32) -> Self {
        self.map(|item| item.map_words(replace))
    }
}

/// How a lane finds the one that it reads. gpu-build knows these numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Lane = 0,
    Below = 1,
    Above = 2,
    Xor = 3,
}

#[inline]
fn exchange<T: Number>(value: T, source: Source, operand: usize) -> T {
    let other = exchange_with_present(value, source, operand);
    let asked = match source {
        Source::Lane => operand,
        Source::Below => lane().wrapping_sub(operand % SIZE),
        Source::Above => lane() + operand % SIZE,
        Source::Xor => lane() ^ operand,
    };
    // A lane that asks beyond the warp's edge has got its own value already.
    if ballot(true) >> (asked % SIZE) & 1 == 1 { other } else { value }
}

/// The result is unspecified if the lane that is asked is missing.
#[inline]
pub(crate) fn exchange_with_present<T: Number>(value: T, source: Source, operand: usize) -> T {
    value.map_words(&|word| machine::shuffle(source, word, (operand % SIZE) as u32))
}

/// This thread's number in its warp.
#[inline]
pub fn lane() -> usize {
    thread::index_in_block() % SIZE
}

/// This warp's number in its block.
#[inline]
pub fn index() -> usize {
    thread::index_in_block() / SIZE
}

/// This warp's number in the launch. It is unique as far as [`thread::index`] is.
#[inline]
pub fn index_in_launch() -> usize {
    let warps_in_block = thread::count_in_block().div_ceil(SIZE);
    thread::block_index().min(thread::MOST_BLOCKS) * warps_in_block + index()
}

/// The value of the given lane, which is taken modulo 32, as the other shuffles' operands are.
#[inline]
pub fn shuffle<T: Number>(value: T, lane: usize) -> T {
    exchange(value, Source::Lane, lane)
}

/// The value of the lane `delta` below this one. The first `delta` lanes keep their own.
#[inline]
pub fn shuffle_up<T: Number>(value: T, delta: usize) -> T {
    exchange(value, Source::Below, delta)
}

/// The value of the lane `delta` above this one. The last `delta` lanes keep their own.
#[inline]
pub fn shuffle_down<T: Number>(value: T, delta: usize) -> T {
    exchange(value, Source::Above, delta)
}

/// The value of the lane whose number is this one's with the bits of `mask` flipped.
#[inline]
pub fn shuffle_xor<T: Number>(value: T, mask: usize) -> T {
    exchange(value, Source::Xor, mask)
}

/// Combines the values of the lanes that have not returned, and gives each the result. `combine` should
/// be commutative and associative, as a sum or a maximum is.
#[inline]
pub fn reduce<T: Number>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    let mut lanes = ballot(true);
    if lanes == u32::MAX {
        for step in (0..SIZE.ilog2()).rev() {
            value = combine(value, exchange_with_present(value, Source::Xor, 1 << step));
        }
        return value;
    }
    let of_lowest =
        |lanes: u32| exchange_with_present(value, Source::Lane, lanes.trailing_zeros() as usize);
    let mut result = of_lowest(lanes);
    loop {
        lanes &= lanes.wrapping_sub(1);
        if lanes == 0 {
            return result;
        }
        result = combine(result, of_lowest(lanes));
    }
}

/// Gives the combined values of the lanes below this one, and those of all lanes that have not returned. `combine` should
/// be associative, and `identity` should change nothing, as zero does in a sum.
#[inline]
pub fn scan<T: Number>(mut value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let mut lanes = ballot(true);
    if lanes == u32::MAX {
        for step in (0..SIZE.ilog2()).map(|power| 1 << power) {
            let below = exchange_with_present(value, Source::Below, step);
            value = if lane() >= step { combine(below, value) } else { value };
        }
        let before = exchange_with_present(value, Source::Below, 1);
        return (
            if lane() > 0 { before } else { identity },
            exchange_with_present(value, Source::Lane, SIZE - 1),
        );
    }
    let (mut before, mut total) = (identity, identity);
    while lanes != 0 {
        let other = lanes.trailing_zeros() as usize;
        before = if other == lane() { total } else { before };
        total = combine(total, exchange_with_present(value, Source::Lane, other));
        lanes &= lanes - 1;
    }
    (before, total)
}

/// Whether this is the lowest lane that has not returned. Every such lane must ask.
#[inline]
pub(crate) fn is_lowest_lane() -> bool {
    ballot(true) & ((1 << lane()) - 1) == 0
}

/// The value of that lane.
#[inline]
pub(crate) fn of_lowest_lane<T: Number>(value: T) -> T {
    exchange_with_present(value, Source::Lane, ballot(true).trailing_zeros() as usize)
}

/// A bit for each lane whose condition holds. Lane 0 has the lowest.
#[inline]
pub fn ballot(condition: bool) -> u32 {
    machine::ballot(condition)
}

/// Whether the condition holds in any lane.
#[inline]
pub fn any(condition: bool) -> bool {
    ballot(condition) != 0
}

/// Whether the condition holds in every lane.
#[inline]
pub fn all(condition: bool) -> bool {
    !any(!condition)
}
