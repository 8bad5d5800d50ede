// Parts of two values must make a valid one.
include!("../prelude.rs");

#[kernel]
fn case(_: gpu_device::Scatter<Option<u32>>, _: gpu_device::Append<char>) {}
