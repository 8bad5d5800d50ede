// A parameter of PTX has the type that `signature` states.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { raw::stated(stream, launch, 1u64) };
}
