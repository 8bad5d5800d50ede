// A slice in the host's memory is no buffer.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    blas::copy(stream, launch, &[1.0f32], y);
}
