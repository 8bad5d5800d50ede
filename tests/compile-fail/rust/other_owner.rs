// A buffer is shared out in one way for the whole launch.
include!("../prelude.rs");

#[kernel]
fn case(y: Disjoint<f32>) {
    let _: Disjoint<f32, gpu_device::PerBlock> = y;
}
