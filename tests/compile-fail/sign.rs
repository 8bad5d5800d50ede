// An integer has the parameter's sign.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, y, 1i32) };
}
