//! The forward pass of flash attention.

use std::f32::consts::LOG2_E;

use gpu_device::math::fast_exp2;
use gpu_device::thread::strided;
use gpu_device::{Disjoint2, Half, PerRow, Ring, Staged, Sums, Tiled, Tiles, Warpgroups, kernel};

/// The columns of one head.
pub const HEAD: usize = 128;

/// Sets `out` to `softmax(scale * q * kᵀ) * v` for each head. A matrix has a row for each position, and all heads of all
/// batches side by side. With `is_causal`, a query sees no key after its own position. `scale` is positive.
///
/// A block takes `M` queries of one head, and goes through its keys `N` at a time. It keeps each row's highest score so far,
/// and rescales the sums whenever that rises.
#[kernel(block = 128 * GROUPS)]
#[allow(clippy::too_many_arguments, reason = "each ring is a parameter")]
pub fn attention<
    T: Half,
    const M: usize,
    const N: usize,
    const GROUPS: usize,
    const STAGES: usize,
>(
    scale: f32,
    is_causal: bool,
    q: Tiled<T, M, HEAD>,
    k: Tiled<T, N, HEAD>,
    v: Tiled<T, N, HEAD>,
    mut out: Disjoint2<T, Tiles<M, HEAD, Warpgroups<GROUPS>>>,
    mut queries: Ring<Staged<T, M, HEAD>, 1>,
    mut keys: Ring<(Staged<T, N, HEAD>, Staged<T, N, HEAD>), STAGES>,
) {
    let scale = scale * LOG2_E;
    for mut tile in out.all_mine() {
        let (top, head) = tile.origin();
        // How many keys a query of this tile sees.
        let seen = |row: usize| if is_causal { k.rows().min(top + row + 1) } else { k.rows() };
        let steps = || strided(0, N, seen(M - 1));
        queries.push(q.at(top, head));
        let mut stages = keys.feed(steps().map(|first| (k.at(first, head), v.at(first, head))));
        let (mut sums, mut highest, mut total) =
            (Sums::zero(), PerRow::splat(f32::MIN), PerRow::splat(0.0));
        queries.pop(|q| {
            for first in steps() {
                stages.pop(|(k, v)| {
                    let mut scores = Sums::product(q, k.transposed());
                    if first + N > seen(0) {
                        let visible = |row| seen(row).saturating_sub(first).min(N) as u32;
                        scores = scores.map(|row, key, score| {
                            if (key as u32) < visible(row) { score } else { f32::NEG_INFINITY }
                        });
                    }
                    let higher =
                        highest.zip(scores.reduce_rows(f32::max), |old, new| old.max(new * scale));
                    let shrink = highest.zip(higher, |old, new| fast_exp2(old - new));
                    let weights = scores
                        .zip_rows(higher, |score, highest| fast_exp2(score * scale - highest));
                    total = total
                        .zip(shrink, |total, by| total * by)
                        .zip(weights.reduce_rows(|a, b| a + b), |a, b| a + b);
                    sums = sums.zip_rows(shrink, |sum, by| sum * by);
                    sums.add_product(&weights, v);
                    highest = higher;
                });
            }
        });
        tile.store(sums.zip_rows(total.map(f32::recip), |sum, by| sum * by));
    }
}
