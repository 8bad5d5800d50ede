// No thread reads what others may be writing.
include!("../prelude.rs");

#[kernel]
fn case(y: gpu_device::Scatter<f32>) {
    y.set(0, y[1]);
}
