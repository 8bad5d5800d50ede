// A thread has its tile once.
include!("../prelude.rs");

#[kernel]
fn case(mut y: gpu_device::Disjoint2<f32, gpu_device::Tiles<8, 8>>) {
    drop((y.mine(), y.mine()));
}
