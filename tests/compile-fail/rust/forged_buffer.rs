// No type of the user's can claim a length for a buffer.
include!("../prelude.rs");

struct Own;
impl gpu_runtime::Slice<f32> for Own {}
