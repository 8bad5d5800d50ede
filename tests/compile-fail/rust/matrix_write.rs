// A matrix is only read.
include!("../prelude.rs");

#[kernel]
fn case(x: gpu_device::Matrix<f32>) {
    x.row(0)[0] = 1.0;
}
