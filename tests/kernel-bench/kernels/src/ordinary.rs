//! Kernels from before gpu-device had tiles, chunks of rows and block-wide operations.
#![allow(clippy::needless_range_loop, reason = "people write such loops")]

use gpu_device::atomic::{Atomic, Ordering::Relaxed};
use gpu_device::thread::{self, Dim, strided};
use gpu_device::*;

// Nine-point star of radius 2, with a halo in shared memory.
#[kernel(block = (32, 8))]
pub fn stencil(x: &[f32], mut y: Disjoint2<f32>, mut tile: Shared<f32, { 36 * 12 }>) {
    let (rows, columns) = (y.rows(), y.columns());
    let b = thread::block_idx();
    publish(tile.fill(|i| {
        let r = (b.y * 8 + i / 36).wrapping_sub(2);
        let c = (b.x * 32 + i % 36).wrapping_sub(2);
        if r < rows && c < columns { x[r * columns + c] } else { 0.0 }
    }));
    let t = thread::thread_idx();
    let at = (t.y + 2) * 36 + t.x + 2;
    if let Some((_, y)) = y.mine() {
        let g = |i| tile.get(i);
        *y = 0.4 * g(at)
            + 0.1 * (g(at - 1) + g(at + 1) + g(at - 36) + g(at + 36))
            + 0.05 * (g(at - 2) + g(at + 2) + g(at - 72) + g(at + 72));
    }
}

// Inclusive scan of each 1,024 values.
#[kernel(block = 256)]
pub fn scan(x: &[u32], mut y: Disjoint<u32, Chunks<4>>, mut totals: Shared<u32, 256>) {
    let first = thread::index() * 4;
    let whole = first + 4 <= x.len();
    let mut v: [u32; 4] = if whole {
        vector::load(x, first)
    } else {
        core::array::from_fn(|i| x.get(first + i).copied().unwrap_or(0))
    };
    for i in 1..4 {
        v[i] += v[i - 1];
    }
    let mut run = v[3];
    for step in [1, 2, 4, 8, 16] {
        let below = warp::shuffle_up(run, step);
        if warp::lane() >= step {
            run += below;
        }
    }
    publish(totals.write(run));
    let before = run - v[3] + (0..warp::index()).map(|w| totals.get(w * 32 + 31)).sum::<u32>();
    let v = v.map(|v| v + before);
    if let Some((_, y)) = y.mine() {
        if y.len() == 4 {
            vector::store(y, 0, v)
        } else {
            for (y, v) in y.iter_mut().zip(v) {
                *y = v
            }
        }
    }
}

// Layer normalisation.
pub trait Real: Copy {
    fn up(self) -> f32;
    fn down(x: f32) -> Self;
}
impl Real for f32 {
    fn up(self) -> f32 {
        self
    }
    fn down(x: f32) -> Self {
        x
    }
}
impl Real for f16 {
    fn up(self) -> f32 {
        self.to_f32()
    }
    fn down(x: f32) -> Self {
        Self::from_f32(x)
    }
}
impl Real for bf16 {
    fn up(self) -> f32 {
        self.to_f32()
    }
    fn down(x: f32) -> Self {
        Self::from_f32(x)
    }
}

fn block_sum<const N: usize>(v: [f32; 2], s: &mut Shared<[f32; 2], N>) -> [f32; 2] {
    let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
    publish(s.write(warp::reduce(v, add)));
    (0..N / 32).map(|w| s.get(w * 32)).fold([0.0; 2], add)
}

/// Only for exactly 2,048 columns.
#[kernel(block = 256)]
pub fn layernorm8<T: Real>(x: &[T], mut y: Disjoint<T, Chunks<8>>, mut s: Shared<[f32; 2], 256>) {
    let Some((first, y)) = y.mine() else { return };
    let v = vector::load::<T, 8>(x, first).map(T::up);
    let [sum, squares] =
        block_sum(v.iter().fold([0.0; 2], |a, v| [a[0] + v, a[1] + v * v]), &mut s);
    let mean = sum / 2048.0;
    let scale = math::rsqrt(squares / 2048.0 - mean * mean + 1e-5);
    vector::store(y, 0, v.map(|v| T::down((v - mean) * scale)));
}

// Histogram with as many bins as the launch's shared memory holds.
#[kernel(block = 256)]
pub fn histogram(x: &[f32], counts: &[Atomic<u32>], bins: SharedAtomics<u32>) {
    for i in strided(thread::index(), thread::count(), x.len() / 4) {
        for v in vector::load::<f32, 4>(x, i * 4) {
            bins[((v * bins.len() as f32) as usize).min(bins.len() - 1)].fetch_add(1, Relaxed);
        }
    }
    barrier();
    for i in strided(thread::index_in_block(), 256, bins.len()) {
        counts[i].fetch_add(bins[i].load(Relaxed), Relaxed);
    }
}

// Compaction.
#[kernel(block = 256)]
pub fn compact(x: &[f32], out: &[Atomic<f32>], count: &[Atomic<u32>], s: SharedAtomics<u32, 2>) {
    let first = thread::index() * 4;
    let v: [f32; 4] = if first + 4 <= x.len() { vector::load(x, first) } else { [0.0; 4] };
    let votes = v.map(|v| warp::ballot(v > 0.5));
    let total: u32 = votes.iter().map(|v| v.count_ones()).sum();
    let mut at =
        warp::shuffle(if warp::lane() == 0 { s[0].fetch_add(total, Relaxed) } else { 0 }, 0);
    barrier();
    if thread::index_in_block() == 0 {
        s[1].store(count[0].fetch_add(s[0].load(Relaxed), Relaxed), Relaxed);
    }
    barrier();
    at += s[1].load(Relaxed);
    for (v, votes) in v.into_iter().zip(votes) {
        if v > 0.5 {
            out[(at + (votes & ((1 << warp::lane()) - 1)).count_ones()) as usize].store(v, Relaxed);
        }
        at += votes.count_ones();
    }
}

// SGEMM, 128 x 128 x 8 for a block and 8 x 8 for a thread. Sides are multiples of 128.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct F4([f32; 4]);

#[inline(always)]
fn multiply(acc: &mut [[f32; 8]; 8], sa: &Shared<F4, 256>, sb: &Shared<F4, 256>, t: Dim) {
    for h in 0..2 {
        let a: [F4; 8] = core::array::from_fn(|i| sa.get((i * 16 + t.y) * 2 + h));
        for k in 0..4 {
            let b = [sb.get((h * 4 + k) * 32 + t.x), sb.get((h * 4 + k) * 32 + 16 + t.x)];
            for i in 0..8 {
                for j in 0..8 {
                    acc[i][j] += a[i].0[k] * b[j / 4].0[j % 4];
                }
            }
        }
    }
}

/// The usual tiles. Only the store is unsafe.
#[kernel(block = (16, 16))]
pub fn sgemm(
    a: &[f32],
    b: &[f32],
    inner: usize,
    mut c: Disjoint2<f32>,
    mut sa: Shared<F4, 256>,
    mut sb: Shared<F4, 256>,
) {
    let n = c.columns();
    let (t, i, block) = (thread::thread_idx(), thread::index_in_block(), thread::block_idx());
    let mut acc = [[0.0; 8]; 8];
    for k in strided(0, 8, inner) {
        let from_a = F4(vector::load(a, (block.y * 128 + i / 2) * inner + k + i % 2 * 4));
        let from_b = F4(vector::load(b, (k + i / 32) * n + block.x * 128 + i % 32 * 4));
        publish((sa.write(from_a), sb.write(from_b)));
        multiply(&mut acc, &sa, &sb, t);
    }
    for i in 0..8 {
        for h in 0..2 {
            let at = (block.y * 128 + i * 16 + t.y) * n + block.x * 128 + h * 64 + t.x * 4;
            // SAFETY: the sides are multiples of 128, and each thread has other elements.
            unsafe {
                *c.as_mut_ptr().add(at).cast::<F4>() =
                    F4(core::array::from_fn(|j| acc[i][h * 4 + j]))
            };
        }
    }
}

// Plain moves of a record of 128 bytes, and of a slice.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Record(pub [f32; 32]);
#[kernel]
pub fn gather(x: &[Record], mut y: Disjoint<Record>) {
    if let Some((i, y)) = y.mine() {
        *y = x[i ^ 1];
    }
}
#[kernel]
pub fn chunks(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
    if let Some((i, y)) = y.mine() {
        let n = y.len();
        y.copy_from_slice(&x[i..][..n]);
    }
}
