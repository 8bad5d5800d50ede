//! Kernels with a block for each tile of their output.

use std::array::from_fn;

use gpu_device::thread::strided;
use gpu_device::{
    Dense, Disjoint2, Matrix, Patches, Shared2, Tiles, Vector, kernel, publish, unrolled,
};

/// Sets `y` to the transpose of `x`.
#[kernel(block = 256)]
pub fn transpose(
    x: Matrix<f32>,
    mut y: Disjoint2<f32, Tiles<64, 64>>,
    mut copy: Shared2<f32, 64, 64>,
) {
    let Some(mut tile) = y.mine() else { return };
    let (top, left) = tile.origin();
    publish(copy.fill(|row, column| x.get(left + row, top + column).unwrap_or(0.0)));
    tile.fill(|row, column| [[copy.get(column, row)]]);
}

/// A star of nine points, with zeros beyond the edges.
#[kernel(block = 256)]
pub fn stencil(
    x: Matrix<f32>,
    mut y: Disjoint2<f32, Tiles<32, 32>>,
    mut halo: Shared2<f32, 36, 36, Dense>,
) {
    let Some(mut tile) = y.mine() else { return };
    let (top, left) = tile.origin();
    publish(halo.fill(|row, column| {
        x.get((top + row).wrapping_sub(2), (left + column).wrapping_sub(2)).unwrap_or(0.0)
    }));
    tile.fill(|row, column| {
        let at = |down, across| halo.get(row + down, column + across);
        let ring = |near, far| at(2, near) + at(2, far) + at(near, 2) + at(far, 2);
        [[0.4 * at(2, 2) + 0.1 * ring(1, 3) + 0.05 * ring(0, 4)]]
    });
}

/// Sets `c` to `scale` times the product of `a` and `b`. Each thread has 16 rows of 4 sums, and each step adds 16 terms to them.
#[kernel(block = 256, min_blocks = 1)]
pub fn product(
    scale: f32,
    a: Matrix<f32>,
    b: Matrix<f32>,
    mut c: Disjoint2<f32, Tiles<128, 128, Patches<16, 4>>>,
    mut of_a: Shared2<Vector<f32, 4>, 128, 4, Dense>,
    mut of_b: Shared2<Vector<f32, 4>, 16, 32, Dense>,
) {
    let Some(mut tile) = c.mine() else { return };
    let ((top, left), (row, column)) = (tile.origin(), tile.first_patch());
    let (in_a, in_b) = (of_a.places::<2>(), of_b.places::<2>());
    let fetch = |start: usize| {
        let from_a = in_a.map(|(row, k)| Vector(a.patch::<1, 4>(top + row, start + 4 * k)[0]));
        (from_a, in_b.map(|(k, column)| Vector(b.patch::<1, 4>(start + k, left + 4 * column)[0])))
    };
    let (mut next, mut sums) = (fetch(0), [[0.0; 4]; 16]);
    for start in strided(0, 16, a.columns()) {
        publish((of_a.write(next.0), of_b.write(next.1)));
        // These loads are under way while the block multiplies.
        next = fetch(start + 16);
        for k in unrolled(0..4) {
            let across: [_; 4] = from_fn(|step| of_b.get(4 * k + step, column / 4).0);
            for (i, sums) in sums.iter_mut().enumerate() {
                for (factor, across) in of_a.get(row + i, k).iter().zip(across) {
                    *sums = from_fn(|j| sums[j] + factor * across[j]);
                }
            }
        }
    }
    tile.fill(|_, _| sums.map(|row| row.map(|sum| scale * sum)));
}
