// `publish` runs no code of the user's that could read shared memory.
include!("../prelude.rs");

struct Own;
impl gpu_device::Writes for Own {}

#[kernel]
fn case() {}
