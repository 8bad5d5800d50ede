// A checked launcher writes only to a buffer that is borrowed mutably.
include!("../prelude.rs");

fn case(stream: &CudaStream, y: &CudaSlice<f32>) {
    kernels::saxpy::checked(stream, 2.0, y, y, 1);
}
