//! Atomics, with each ordering and scope.

use std::sync::atomic::AtomicU64;

use gpu_device::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use gpu_device::atomic::{self, Atomic, Device, System};
use gpu_device::{SharedAtomics, barrier, kernel, thread};

/// Each element takes one operation from every thread.
#[kernel]
pub fn operations(words: &[Atomic<i32>], floats: &[Atomic<f64, System>], standard: &[AtomicU64]) {
    let i = thread::index() as i32;
    words[0].fetch_add(i, Relaxed);
    words[1].fetch_sub(i, Release);
    words[2].fetch_min(5 - i, Acquire);
    words[3].fetch_max(i, AcqRel);
    words[4].fetch_or(1 << (i % 20), SeqCst);
    words[5].fetch_xor(i * i, Relaxed);
    words[6].fetch_and(!(1 << (i % 20)), Relaxed);
    let mut seen = words[7].load(Relaxed);
    while let Err(found) = words[7].compare_exchange(seen, seen + 2, AcqRel, Acquire) {
        seen = found;
    }
    floats[0].fetch_add(0.5, Relaxed);
    standard[0].fetch_add(1 << 33, SeqCst);
}

/// What so many threads, at least 20, make of the words `[0, 0, 0, 0, 0, 0, -1, 0]`.
pub fn expected(threads: i32) -> [i32; 8] {
    let sum = (0..threads).sum();
    let squares = (0..threads).fold(0, |all, i| all ^ (i * i));
    [sum, -sum, 6 - threads, threads - 1, 0xf_ffff, squares, !0xf_ffff, 2 * threads]
}

/// The block that ends last sums what the others released.
#[kernel]
pub fn last_block(
    partial: &[Atomic<u32>],
    done_and_total: &[Atomic<u32>],
    in_block: SharedAtomics<u32, 1>,
) {
    in_block[0].fetch_add(thread::index() as u32, Relaxed);
    barrier();
    if thread::index_in_block() == 0 {
        partial[thread::block_index()].store(in_block[0].load(Relaxed), Relaxed);
        if done_and_total[0].fetch_add(1, Release) as usize == partial.len() - 1 {
            atomic::fence::<Device>(Acquire);
            done_and_total[1].store(partial.iter().map(|sum| sum.load(Relaxed)).sum(), Relaxed);
        }
    }
}
