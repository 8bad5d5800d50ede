// An output's elements have the parameter's type.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<i32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, y, 1) };
}
