// An input's elements have the parameter's type.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f64>, y: &mut CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, y, 1) };
}
