// Threads that disagree may get any bits, so only numbers are exchanged.
include!("../prelude.rs");

#[kernel]
fn case(_: gpu_device::BlockWide<&'static f32>) {}
