// error[E0502]: cannot borrow `*y` as mutable
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    unsafe { plain::saxpy(stream, Launch::for_len(1), 2.0, &*y, &mut *y, 1) };
}
