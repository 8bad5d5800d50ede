// error[E0061]: this function takes 6 arguments but 5 arguments were supplied
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { plain::saxpy(stream, Launch::for_len(1), 2.0, x, y) };
}
