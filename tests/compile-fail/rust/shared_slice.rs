// A slice is read-only.
include!("../prelude.rs");

#[kernel]
fn case(x: &[f32]) {
    x[0] = 1.0;
}
