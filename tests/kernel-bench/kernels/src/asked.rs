//! The product of `ordinary.rs`, with the one option that it lacks.

use gpu_device::{Disjoint2, Shared, kernel};

use crate::ordinary::{self, F4};

#[kernel(block = (16, 16), min_blocks = 2)]
pub fn sgemm(
    a: &[f32],
    b: &[f32],
    inner: usize,
    c: Disjoint2<f32>,
    sa: Shared<F4, 256>,
    sb: Shared<F4, 256>,
) {
    ordinary::sgemm(a, b, inner, c, sa, sb);
}
