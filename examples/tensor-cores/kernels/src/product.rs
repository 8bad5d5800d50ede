//! A matrix product with a fused bias and activation.

use gpu_device::math::fast_tanh;
use gpu_device::{Disjoint2, Half, Ring, Staged, Sums, Tiled, Tiles, Warpgroups, kernel};

/// Sets `c` to the product of `a` and `b`. With a `bias` for each column, it adds that and applies GELU.
///
/// A block makes tiles of `M` × `N`, which it shares among `DOWN` × `ACROSS` warpgroups.
#[kernel(block = 128 * DOWN * ACROSS)]
pub fn product<
    T: Half,
    const M: usize,
    const N: usize,
    const DOWN: usize,
    const ACROSS: usize,
    const STAGES: usize,
>(
    a: Tiled<T, M, 64>,
    b: Tiled<T, 64, N>,
    bias: &[f32],
    mut c: Disjoint2<T, Tiles<M, N, Warpgroups<DOWN, ACROSS>>>,
    mut ring: Ring<(Staged<T, M, 64>, Staged<T, 64, N>), STAGES>,
) {
    for mut tile in c.all_mine() {
        let (top, left) = tile.origin();
        let mut sums = Sums::zero();
        sums.add_products(&mut ring, (a.at(top, 0), b.at(0, left)), a.columns());
        if !bias.is_empty() {
            sums = sums.zip_columns(&bias[left..], |sum, bias| gelu(sum + bias));
        }
        tile.store(sums);
    }
}

/// GELU in its usual approximation by tanh.
pub fn gelu(x: f32) -> f32 {
    let half = 0.5 * x;
    half + half * fast_tanh(x * (0.797_884_6 + 0.035_677_408 * x * x))
}
