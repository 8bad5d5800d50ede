// A value has its parameter's type.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { kernels::scale(stream, launch, 1, x, y, 2.0) };
}
