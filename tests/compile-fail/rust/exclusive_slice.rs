// Every thread would write through the same reference.
include!("../prelude.rs");

#[kernel]
fn case(y: &mut [f32]) {}
