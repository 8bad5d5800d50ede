// A `size_t` is a `usize`, and not another integer of that width.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, y: &mut CudaSlice<f32>) {
    unsafe { kernels::clear(stream, launch, y, 4u64) };
}
