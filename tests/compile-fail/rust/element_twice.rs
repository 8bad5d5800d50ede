// A thread has its element once at a time.
include!("../prelude.rs");

#[kernel]
fn case(mut y: Disjoint<f32>) {
    std::mem::swap(y.mine().unwrap().1, y.mine().unwrap().1);
}
