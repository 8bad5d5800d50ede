// A kernel cannot keep a buffer for a later launch.
include!("../prelude.rs");

#[kernel]
fn case(y: Disjoint<'static, f32>) {}
