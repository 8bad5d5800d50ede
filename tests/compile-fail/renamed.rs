// A call of a kernel that the source does not have fails to compile, and not to load.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { kernels::daxpy(stream, launch, 2.0, x, y, 1) };
}
