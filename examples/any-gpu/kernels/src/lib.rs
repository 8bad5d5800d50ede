//! A kernel with nothing of either vendor's.
#![forbid(unsafe_code)]

use gpu_device::{Disjoint, kernel};

/// How many steps of the Collatz rule lead from this number to 1.
pub fn steps_from(mut number: u64) -> u32 {
    let mut steps = 0;
    while number > 1 {
        number = if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 };
        steps += 1;
    }
    steps
}

#[kernel]
pub fn collatz(starts: &[u64], mut steps: Disjoint<u32>) {
    if let Some((i, steps)) = steps.mine() {
        *steps = steps_from(starts[i]);
    }
}
