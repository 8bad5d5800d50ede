// error[E0133]: call to unsafe function
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    plain::saxpy(stream, Launch::for_len(1), 2.0, x, y, 1);
}
