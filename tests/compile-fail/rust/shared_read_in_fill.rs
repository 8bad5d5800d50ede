// No thread reads shared memory while others write it.
include!("../prelude.rs");

#[kernel]
fn case(mut a: Shared<f32, 4>, b: Shared<f32, 4>) {
    publish(a.fill(|i| b.get(i)));
}
