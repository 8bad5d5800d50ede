// A safe kernel takes no raw pointer.
include!("../prelude.rs");

#[kernel]
fn case(x: *const f32) {}
