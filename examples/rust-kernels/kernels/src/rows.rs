//! Kernels with a block for each row. `N` elements should make 16 bytes, and the block suits rows of a few thousand.

use std::f32::consts::LOG2_E;

use gpu_device::thread::{self, strided};
use gpu_device::vector::{load_or, store_within};
use gpu_device::{BlockWide, Chunks, Disjoint2, Matrix, RowPerBlock, kernel, math};

use crate::Real;

/// How many vectors a thread loads at once and keeps in registers. Any after these are loaded again for the second pass.
const KEPT: usize = 4;

/// This thread's values in a row.
fn own<T: Real, const N: usize>(row: &[T], padding: f32) -> impl Iterator<Item = [f32; N]> + Clone {
    let (first, step) = (thread::index_in_block() * N, thread::count_in_block() * N);
    let load = move |first| load_or::<T, N>(row, first, T::from_f32(padding));
    let kept: [_; KEPT] = std::array::from_fn(|index| load(first + index * step));
    let rest = strided(first + KEPT * step, step, row.len()).map(load);
    kept.into_iter().chain(rest).map(|values| values.map(T::to_f32))
}

/// The softmax of each row.
#[kernel(block = 512 / N)]
pub fn softmax<T: Real, const N: usize>(
    x: Matrix<T>,
    mut y: Disjoint2<T, RowPerBlock<Chunks<N>>>,
    mut block: BlockWide<f32>,
) {
    let Some((row, mut y)) = y.mine() else { return };
    let own = own::<T, N>(x.row(row), f32::NEG_INFINITY);
    // The powers are of 2, and are summed relative to the highest exponent so far.
    let power = |value: f32, highest: f32| math::fast_exp2(value * LOG2_E - highest);
    let (own_highest, own_sum) = own.clone().fold((f32::MIN, 0.0), |(earlier, sum), values| {
        let highest = earlier.max(values.into_iter().fold(f32::MIN, f32::max) * LOG2_E);
        (
            highest,
            values.iter().fold(sum * math::fast_exp2(earlier - highest), |sum, value| {
                sum + power(*value, highest)
            }),
        )
    });
    let highest = block.reduce(own_highest, f32::max);
    let scale =
        block.reduce(own_sum * math::fast_exp2(own_highest - highest), |a, b| a + b).recip();
    own.for_each(|values| {
        if let Some((_, y)) = y.next() {
            store_within(y, 0, values.map(|value| T::from_f32(power(value, highest) * scale)));
        }
    });
}

/// Gives each row a mean of 0 and a variance of 1.
#[kernel(block = 512 / N)]
pub fn layer_norm<T: Real, const N: usize>(
    x: Matrix<T>,
    mut y: Disjoint2<T, RowPerBlock<Chunks<N>>>,
    mut block: BlockWide<[f32; 2]>,
) {
    let Some((row, mut y)) = y.mine() else { return };
    let own = own::<T, N>(x.row(row), 0.0);
    let add = |[a, b]: [f32; 2], [c, d]: [f32; 2]| [a + c, b + d];
    let sums = block
        .reduce(own.clone().flatten().map(|value| [value, value * value]).fold([0.0; 2], add), add);
    let [mean, of_squares] = sums.map(|sum| sum / x.columns() as f32);
    let scale = math::rsqrt(of_squares - mean * mean + 1e-5);
    own.for_each(|values| {
        if let Some((_, y)) = y.next() {
            store_within(y, 0, values.map(|value| T::from_f32((value - mean) * scale)));
        }
    });
}
