// CudaSlice<f32>` cannot be passed as `f32*`
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { plain::saxpy(stream, Launch::for_len(1), 2.0, x, x, 1) };
}
