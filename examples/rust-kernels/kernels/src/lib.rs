//! Five common kernels, with no `unsafe`.
#![forbid(unsafe_code)]

use gpu_device::atomic::{Atomic, Ordering};
use gpu_device::thread::{self, strided};
use gpu_device::{Disjoint, Disjoint2, PerBlock, RowPerWarp, Shared, SharedAtomics};
use gpu_device::{barrier, kernel, publish, warp};

/// Adds `a * x` to `y`.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
    if let Some((i, y)) = y.mine() {
        *y += a * x[i];
    }
}

/// The threads in a block of `sum` and of `histogram`.
pub const BLOCK: usize = 256;

/// Each block sums its share of `x`.
#[kernel(block = BLOCK)]
pub fn sum(x: &[f32], mut sums: Disjoint<f32, PerBlock>, mut partial: Shared<f32, BLOCK>) {
    let total: f32 = strided(thread::index(), thread::count(), x.len()).map(|i| x[i]).sum();
    publish(partial.write(warp::reduce(total, |a, b| a + b)));
    if let Some((_, sum)) = sums.mine() {
        *sum = (0..BLOCK / warp::SIZE).map(|warp| partial.get(warp * warp::SIZE)).sum();
    }
}

/// The side of a block of `matmul`.
pub const TILE: usize = 16;

/// Sets `c` to the product of `a`, which has `inner` columns, and `b`. All are row-major.
#[kernel(block = (TILE, TILE))]
pub fn matmul(
    a: &[f32],
    b: &[f32],
    inner: usize,
    mut c: Disjoint2<f32>,
    mut a_tile: Shared<f32, { TILE * TILE }>,
    mut b_tile: Shared<f32, { TILE * TILE }>,
) {
    let thread::Dim { x, y, .. } = thread::thread_idx();
    let thread::Dim { x: column, y: row, .. } = thread::global_idx();
    // Past the edges these are empty, so one bounds check does for an edge too.
    let a_row = if row < c.rows() { &a[row * inner..][..inner] } else { &[] };
    let b = if column < c.columns() { &b[..inner * c.columns()] } else { &[] };
    let mut total = 0.0;
    for start in (0..inner).step_by(TILE) {
        let from_a = a_row.get(start + x).copied().unwrap_or(0.0);
        let from_b = b.get((start + y) * c.columns() + column).copied().unwrap_or(0.0);
        publish((a_tile.write(from_a), b_tile.write(from_b)));
        for k in 0..TILE {
            total += a_tile.get(y * TILE + k) * b_tile.get(k * TILE + x);
        }
    }
    if let Some((_, c)) = c.mine() {
        *c = total;
    }
}

/// The rows in a block of `softmax`.
pub const ROWS: usize = 8;

/// The softmax of each row of `x`. The launch needs a warp for each row.
#[kernel(block = ROWS * warp::SIZE)]
pub fn softmax(x: &[f32], mut y: Disjoint2<f32, RowPerWarp>) {
    let columns = y.columns();
    let Some((row, y)) = y.mine() else { return };
    let x = &x[row * columns..][..columns];
    let mine = || strided(warp::lane(), warp::SIZE, columns).map(|column| x[column]);
    let most = warp::reduce(mine().fold(f32::NEG_INFINITY, f32::max), f32::max);
    let total = warp::reduce(mine().map(|value| (value - most).exp()).sum::<f32>(), |a, b| a + b);
    for (column, y) in y {
        *y = (x[column] - most).exp() / total;
    }
}

/// Counts how often each byte occurs.
#[kernel(block = BLOCK)]
pub fn histogram(bytes: &[u8], counts: &[Atomic<u32>], in_block: SharedAtomics<u32, 256>) {
    for i in strided(thread::index(), thread::count(), bytes.len()) {
        in_block[usize::from(bytes[i])].fetch_add(1, Ordering::Relaxed);
    }
    barrier();
    let byte = thread::index_in_block();
    counts[byte].fetch_add(in_block[byte].load(Ordering::Relaxed), Ordering::Relaxed);
}
