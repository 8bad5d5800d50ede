//! Kernels over one long buffer. `N` elements should make 16 bytes.

use std::array::from_fn;

use gpu_device::thread::{self, strided};
use gpu_device::vector::{load_or, store_within};
use gpu_device::{BlockWide, Chunks, Disjoint, PerBlock, kernel};

use crate::{Real, load};

/// Adds `a * x` to `y`.
#[kernel(block = 256)]
pub fn saxpy<T: Real, const N: usize>(a: f32, x: &[T], mut y: Disjoint<T, Chunks<N>>) {
    let Some((first, y)) = y.mine() else { return };
    let (x, old) = (load::<T, N>(x, first, 0.0), load::<T, N>(y, 0, 0.0));
    store_within::<T, N>(y, 0, from_fn(|i| T::from_f32(a * x[i] + old[i])));
}

/// Each block sums its share of `x`.
#[kernel(block = 256)]
pub fn sum<T: Real, const N: usize>(
    x: &[T],
    mut sums: Disjoint<f32, PerBlock>,
    mut block: BlockWide<f32>,
) {
    let firsts = strided(thread::index() * N, thread::count() * N, x.len());
    let own = firsts.map(|first| load::<T, N>(x, first, 0.0).iter().sum::<f32>()).sum();
    let total = block.reduce(own, |a, b| a + b);
    if let Some((_, sum)) = sums.mine() {
        *sum = total;
    }
}

/// The running sums of each 1,024 values.
#[kernel(block = 256)]
pub fn scan(x: &[u32], mut y: Disjoint<u32, Chunks<4>>, mut block: BlockWide<u32>) {
    let Some((first, y)) = y.mine() else { return };
    let values: [u32; 4] = load_or(x, first, 0);
    let (mut run, _) = block.scan(values.iter().sum(), 0, |a, b| a + b);
    store_within(
        y,
        0,
        values.map(|value| {
            run += value;
            run
        }),
    );
}

/// 128 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Record(pub [f32; 32]);

/// Exchanges each record with its neighbour. The last of an odd number stays.
#[kernel]
pub fn swap_records(x: &[Record], mut y: Disjoint<Record>) {
    if let Some((i, y)) = y.mine() {
        *y = x[(i ^ 1).min(x.len() - 1)];
    }
}
