// An `Option` does not make a shared borrow an output.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, Some(x), 1) };
}
