// A checked launcher does not read the buffer that it writes.
include!("../prelude.rs");

fn case(stream: &CudaStream, y: &mut CudaSlice<f32>) {
    kernels::saxpy::checked(stream, 2.0, &*y, &mut *y, 1);
}
