// A slice has no interior mutability but that of atomics.
include!("../prelude.rs");

#[kernel]
fn case(x: &[std::cell::Cell<f32>]) {}
