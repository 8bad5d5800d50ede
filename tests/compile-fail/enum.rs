// An enum is its own type, and not its integer.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { kernels::select(stream, launch, 1u8) };
}
