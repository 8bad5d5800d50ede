// An empty struct is left out of the signature.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { kernels::select(stream, launch, (), kernels::Mode::On) };
}
