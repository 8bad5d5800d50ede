// An overload's launcher takes that overload's types.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &mut CudaSlice<f32>) {
    unsafe { kernels::zero_int_ptr(stream, launch, x) };
}
