// No thread reads a shared matrix while others write it.
include!("../prelude.rs");

#[kernel]
fn case(mut a: gpu_device::Shared2<f32, 4, 4>, b: gpu_device::Shared2<f32, 4, 4>) {
    publish(a.fill(|row, column| b.get(column, row)));
}
