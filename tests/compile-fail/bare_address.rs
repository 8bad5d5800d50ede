// A number is no argument for a pointer.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, address: u64, y: &mut CudaSlice<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, address, y, 1) };
}
