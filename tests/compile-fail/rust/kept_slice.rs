// A kernel cannot keep a buffer for a later launch.
include!("../prelude.rs");

#[kernel]
fn case(x: &'static [f32]) {}
