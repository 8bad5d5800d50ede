//! Kernels that take a while before they touch memory, so that a missing wait shows.

use gpu_device::{Disjoint, kernel};

/// It gives 0 for every number of rounds.
fn dawdle(rounds: u32) -> usize {
    let mut state = 1u32;
    for _ in 0..rounds {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    usize::from(state == 0)
}

#[kernel]
pub fn copy(rounds: u32, x: &[u32], mut y: Disjoint<u32>) {
    if let Some((i, y)) = y.mine() {
        *y = x[i + dawdle(rounds)];
    }
}

#[kernel]
pub fn fill(rounds: u32, value: u32, mut y: Disjoint<u32>) {
    if let Some((_, y)) = y.mine() {
        *y = value + dawdle(rounds) as u32;
    }
}
