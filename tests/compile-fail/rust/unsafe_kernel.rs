// An `unsafe` kernel has an `unsafe` launcher.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    blas::raw(stream, launch, y);
}
