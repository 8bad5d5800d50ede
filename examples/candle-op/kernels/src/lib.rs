//! An activation that the CPU and the GPU share.
#![forbid(unsafe_code)]

use gpu_device::{Disjoint, kernel};

pub fn mish_of(x: f32) -> f32 {
    x * x.exp().ln_1p().tanh()
}

#[kernel]
pub fn mish(x: &[f32], mut y: Disjoint<f32>) {
    if let Some((i, y)) = y.mine() {
        *y = mish_of(x[i]);
    }
}
