// The host's memory is no argument for a pointer.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &Vec<f32>, y: &mut CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, y, 1) };
}
