//! Products in every form.

use gpu_device::thread::strided;
use gpu_device::{
    Disjoint2, Half, PerRow, Ring, Staged, Stored, Sums, Tiled, Tiles, Transposed, Warpgroups, f16,
    kernel,
};

use crate::small;

/// The rows, the columns and the terms of products: one element, whole tiles, and edges on every side.
pub const SIZES: [[usize; 3]; 4] = [[1, 1, 1], [128, 128, 64], [130, 136, 70], [67, 131, 330]];

/// Multiplies `a` by `b`. Bit 0 of `form` takes the transpose of `a_t` in place of `a`, and bit 1 does so for `b`.
#[kernel(block = 128 * DOWN * ACROSS)]
#[expect(clippy::too_many_arguments, reason = "one instance tests four forms")]
pub fn forms<
    T: Half,
    Out: Stored,
    const M: usize,
    const N: usize,
    const DOWN: usize,
    const ACROSS: usize,
>(
    form: u32,
    a: Tiled<T, M, 64>,
    a_t: Tiled<T, 64, M>,
    b: Tiled<T, 64, N>,
    b_t: Tiled<T, N, 64>,
    mut c: Disjoint2<Out, Tiles<M, N, Warpgroups<DOWN, ACROSS>>>,
    mut three: Ring<(Staged<T, M, 64>, Staged<T, 64, M>, Staged<T, 64, N>), 1>,
    mut one: Ring<Staged<T, N, 64>, 2>,
) {
    for mut tile in c.all_mine() {
        let ((top, left), mut sums) = (tile.origin(), Sums::zero());
        for k in strided(0, 64, a.columns()) {
            three.push((a.at(top, k), a_t.at(k, top), b.at(k, left)));
            one.push(b_t.at(left, k));
            three.pop(|(a, a_t, b)| {
                one.pop(|b_t| match form {
                    0 => sums.add_product(a, b),
                    1 => sums.add_product(a_t.transposed(), b),
                    2 => sums.add_product(a, b_t.transposed()),
                    _ => sums.add_product(a_t.transposed(), b_t.transposed()),
                })
            });
        }
        tile.store(sums);
    }
}

/// The same by whole strips, with both factors as they are, or both transposed.
#[kernel(block = 256)]
#[expect(clippy::too_many_arguments, reason = "one instance tests two forms")]
pub fn strips<const STAGES: usize>(
    is_transposed: bool,
    a: Tiled<f16, 64, 64>,
    a_t: Tiled<f16, 64, 64>,
    b: Tiled<f16, 64, 128>,
    b_t: Tiled<f16, 128, 64>,
    mut c: Disjoint2<f32, Tiles<64, 128, Warpgroups<1, 2>>>,
    mut plain: Ring<(Staged<f16, 64, 64>, Staged<f16, 64, 128>), STAGES>,
    mut transposed: Ring<(Transposed<f16, 64, 64>, Transposed<f16, 64, 128>), 1>,
) {
    for mut tile in c.all_mine() {
        let ((top, left), mut sums) = (tile.origin(), Sums::zero());
        if is_transposed {
            sums.add_products(&mut transposed, (a_t.at(0, top), b_t.at(left, 0)), a.columns());
        } else {
            // Two calls, of which the second may have no terms.
            sums.add_products(&mut plain, (a.at(top, 0), b.at(0, left)), 64);
            sums.add_products(
                &mut plain,
                (a.at(top, 64), b.at(64, left)),
                a.columns().saturating_sub(64),
            );
        }
        tile.store(sums);
    }
}

/// The product of the matrices that `small` makes of the seeds 0 and 1.
pub fn expected_product([rows, columns, terms]: [usize; 3]) -> Vec<f32> {
    let element = |index| {
        (0..terms).map(|k| small(0, index / columns, k) * small(1, k, index % columns)).sum()
    };
    (0..rows * columns).map(element).collect()
}

/// Uses each method of `Sums` and `PerRow`, on a tile with two bands of rows for its one warpgroup.
#[kernel(block = 128)]
pub fn chained<T: Half>(
    a: Tiled<T, 128, 64>,
    b: Tiled<T, 32, 64>,
    mut c: Disjoint2<f32, Tiles<128, 64, Warpgroups<1>>>,
    mut ring: Ring<(Staged<T, 128, 64>, Staged<T, 32, 64>), 1>,
) {
    let Some(mut tile) = c.mine() else { return };
    ring.push((a.at(0, 0), b.at(0, 0)));
    tile.store(ring.pop(|(a, b)| {
        let inner = Sums::product(a, b.transposed())
            .map(|row, column, sum| sum + (row % 11) as f32 - column as f32);
        let spread =
            inner.reduce_rows(f32::max).zip(inner.reduce_rows(f32::min), |high, low| high - low);
        let offset = spread.map(|spread| 1000.0 * spread).zip(PerRow::splat(0.5), |a, b| a + b);
        Sums::product(&inner, b).zip_rows(offset, |sum, offset| sum + offset)
    }));
}

/// What `chained` gives for the matrices of the seeds 0 and 1.
pub fn expected_chain() -> Vec<f32> {
    let row = |row: usize| {
        let product = |column| (0..64).map(|k| small(0, row, k) * small(1, column, k)).sum::<f32>();
        let inner = Vec::from_iter(
            (0..32).map(|column| product(column) + (row % 11) as f32 - column as f32),
        );
        let spread = inner.iter().copied().fold(f32::MIN, f32::max)
            - inner.iter().copied().fold(f32::MAX, f32::min);
        (0..64).map(move |column| {
            (0..32).map(|k| inner[k] * small(1, k, column)).sum::<f32>() + 1000.0 * spread + 0.5
        })
    };
    (0..128).flat_map(row).collect()
}

/// Writes each element's own number, and adds it to the count of its tile.
#[kernel(block = 256)]
pub fn numbered(
    visits: &[gpu_device::atomic::Atomic<u32>],
    mut y: Disjoint2<f32, Tiles<64, 64, Warpgroups<1, 2>>>,
) {
    let columns = y.columns();
    for mut tile in y.all_mine() {
        let (top, left) = tile.origin();
        visits[top / 64 * columns.div_ceil(64) + left / 64]
            .fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        tile.store(
            Sums::zero().map(|row, column, _| ((top + row) * columns + left + column) as f32),
        );
    }
}
