// error[E0308]: mismatched types: expected `u32`, found `usize`
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { plain::saxpy(stream, Launch::for_len(1), 2.0, x, y, x.len()) };
}
