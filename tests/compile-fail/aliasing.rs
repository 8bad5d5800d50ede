// One buffer cannot be both an input and an output of a launch.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, &*y, &mut *y, 1) };
}
