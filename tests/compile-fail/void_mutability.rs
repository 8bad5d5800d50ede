// A `void*` takes any element type, but still no shared borrow.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>) {
    unsafe { kernels::clear(stream, launch, x, 4) };
}
