// A tile is shared out in one way for the whole launch.
include!("../prelude.rs");

#[kernel]
fn case(mut y: gpu_device::Disjoint2<f32, gpu_device::Tiles<8, 8>>) {
    y.mine().unwrap().fill(|_, _| [[1.0; 2]; 2]);
}
