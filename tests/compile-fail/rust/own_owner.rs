// Only gpu-device says who owns what.
include!("../prelude.rs");

#[kernel]
fn case(_: Disjoint<f32, Everyone>) {}

struct Everyone;
impl gpu_device::BufferOwner for Everyone {}
