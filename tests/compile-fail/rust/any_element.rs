// A thread cannot choose which element of a `Disjoint` it gets.
include!("../prelude.rs");

#[kernel]
fn case(mut y: Disjoint<f32>) {
    y[0] = 1.0;
}
