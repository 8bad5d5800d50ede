// A buffer has the kernel's own element type.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<u8>, y: &mut CudaSlice<f32>) {
    blas::copy(stream, launch, x, y);
}
