// A safe launcher takes no bare address.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    blas::copy(stream, launch, &Ptr::<f32>::null(), y);
}
