//! Kernels of other kinds, on which the compiler was never tuned.
#![forbid(unsafe_code)]

use gpu_device::{Disjoint, Disjoint2, Matrix, Shared, Vector, kernel, math, publish, thread};

/// The pull on each body from all. A body is a position and a mass.
#[kernel(block = 256)]
pub fn gravity(
    bodies: &[Vector<f32, 4>],
    mut pulls: Disjoint<Vector<f32, 4>>,
    mut near: Shared<Vector<f32, 4>, 256>,
) {
    let own = bodies.get(thread::index()).copied().unwrap_or_default();
    let mut pull = Vector::splat(0.0);
    for first in (0..bodies.len()).step_by(256) {
        publish(
            near.write(bodies.get(first + thread::index_in_block()).copied().unwrap_or_default()),
        );
        for other in (0..256).map(|i| near.get(i)) {
            let [x, y, z, _] = (other - own).0;
            let closeness = math::rsqrt(x * x + y * y + z * z + 0.01);
            pull = pull
                + Vector([x, y, z, 0.0])
                    * Vector::splat(other[3] * closeness * closeness * closeness);
        }
    }
    if let Some((_, out)) = pulls.mine() {
        *out = pull;
    }
}

/// The product of a sparse matrix, in compressed rows, and a vector.
#[kernel]
pub fn sparse_product(
    starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    mut y: Disjoint<f32>,
) {
    let Some((row, y)) = y.mine() else { return };
    let entries = starts[row] as usize..starts[row + 1] as usize;
    *y = columns[entries.clone()]
        .iter()
        .zip(&values[entries])
        .map(|(column, value)| value * x[*column as usize])
        .sum();
}

/// A bitonic sort of each 256 keys.
#[kernel(block = 256)]
pub fn sort(x: &[u32], mut y: Disjoint<u32>, mut keys: Shared<u32, 256>) {
    let (i, mut key) = (thread::index_in_block(), x[thread::index()]);
    for stage in 1..=8 {
        for step in (0..stage).rev() {
            publish(keys.write(key));
            let other = keys.get(i ^ (1 << step));
            key = if (i >> step) % 2 == (i >> stage) % 2 { key.min(other) } else { key.max(other) };
        }
    }
    if let Some((_, y)) = y.mine() {
        *y = key;
    }
}

/// Scales an image with bilinear interpolation.
#[kernel]
pub fn resize(x: Matrix<f32>, step: f32, mut y: Disjoint2<f32>) {
    let Some(((row, column), y)) = y.mine() else { return };
    let (down, across) = (row as f32 * step, column as f32 * step);
    let [[a, b], [c, d]] = x.patch::<2, 2>(down as usize, across as usize);
    let (upper, lower) = (a + (b - a) * across.fract(), c + (d - c) * across.fract());
    *y = upper + (lower - upper) * down.fract();
}

/// Philox's random numbers, four for each thread.
#[kernel]
pub fn philox(seed: u32, mut out: Disjoint<Vector<u32, 4>>) {
    let Some((i, out)) = out.mine() else { return };
    let (mut state, mut key) = ([i as u32, 0, 0, 0], [seed, 0]);
    for _ in 0..10 {
        let (first, second) =
            (u64::from(state[0]) * 0xd251_1f53, u64::from(state[2]) * 0xcd9e_8d57);
        state = [
            (second >> 32) as u32 ^ state[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ state[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    *out = Vector(state);
}
