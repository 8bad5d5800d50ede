// Atomics of one block would race with those of another.
include!("../prelude.rs");

#[kernel]
fn case(x: &[Atomic<u32, atomic::Block>]) {}
