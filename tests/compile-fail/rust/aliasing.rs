// One buffer cannot be both read and written by a launch.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    blas::copy(stream, launch, &*y, &mut *y);
}
