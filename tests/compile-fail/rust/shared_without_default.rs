// Shared memory always has a first value.
include!("../prelude.rs");

#[kernel]
fn case(tile: Shared<std::num::NonZeroU32, 4>) {}
