// A view that only reads is no output, even if it is borrowed exclusively.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, &mut x.slice(1..), 1) };
}
