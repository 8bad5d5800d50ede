//! Kernels whose data decides where they write.

use gpu_device::atomic::Atomic;
use gpu_device::atomic::Ordering::Relaxed;
use gpu_device::thread::{self, strided};
use gpu_device::vector::load_or;
use gpu_device::{Append, SharedAtomics, barrier, kernel};

/// Counts the values from 0 to 1 in as many bins as the launch's shared memory holds. NaNs are left out.
#[kernel(block = 256)]
pub fn histogram(x: &[f32], counts: &[Atomic<u32>], bins: SharedAtomics<u32>) {
    for first in strided(thread::index() * 8, thread::count() * 8, x.len()) {
        for value in load_or::<f32, 8>(x, first, f32::NAN) {
            let bin = ((value * bins.len() as f32) as u32).min(bins.len() as u32 - 1);
            if !value.is_nan() {
                bins[bin as usize].fetch_add(1, Relaxed);
            }
        }
    }
    barrier();
    for bin in strided(thread::index_in_block(), 256, bins.len()) {
        counts[bin].fetch_add(bins[bin].load(Relaxed), Relaxed);
    }
}

/// Adds the values above a half to `out`. The launch needs a thread for each eight values.
#[kernel(block = 256)]
pub fn compact(x: &[f32], mut out: Append<f32>) {
    let values: [f32; 8] = load_or(x, thread::index() * 8, 0.0);
    out.push_together(values.map(|value| (value > 0.5).then_some(value)));
}
