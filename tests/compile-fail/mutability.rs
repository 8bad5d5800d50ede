// A shared borrow is no output.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, x, 1) };
}
