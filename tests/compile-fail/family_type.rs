// A family has only its members' types.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &mut CudaSlice<u8>) {
    unsafe { kernels::fill(stream, launch, x) };
}
