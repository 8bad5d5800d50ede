// error[E0425]: cannot find function `daxpy`
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { plain::daxpy(stream, Launch::for_len(1), 2.0, x, y, 1) };
}
