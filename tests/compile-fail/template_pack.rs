// A pack is a tuple of the types that were built.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { kernels::print(stream, launch, (1.0f32, 2u8)) };
}
