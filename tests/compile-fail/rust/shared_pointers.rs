// Shared memory cannot carry an address of one thread's stack to another.
include!("../prelude.rs");

#[kernel]
fn case(tile: Shared<Option<*const u8>, 4>) {}
