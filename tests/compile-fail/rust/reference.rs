// A reference would point into the host's memory.
include!("../prelude.rs");

#[kernel]
fn case(x: &f32) {}
