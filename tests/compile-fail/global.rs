// A variable is written with a value of its own type.
include!("../prelude.rs");

fn case(stream: &CudaStream) {
    kernels::globals::table.write(stream, &[0f32; 3]);
}
