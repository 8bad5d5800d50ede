// A value that is not `Copy` may own some of the host's memory.
include!("../prelude.rs");

#[kernel]
fn case(x: Vec<f32>) {}
