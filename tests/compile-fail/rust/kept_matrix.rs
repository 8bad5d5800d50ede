// A row cannot outlive its launch.
include!("../prelude.rs");

#[kernel]
fn case(x: gpu_device::Matrix<f32>) {
    let _: &'static [f32] = x.row(0);
}
