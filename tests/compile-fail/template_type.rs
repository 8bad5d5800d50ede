// A type that was not built does not compile.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<u8>, y: &mut CudaSlice<u8>) {
    unsafe { kernels::scale(stream, launch, kernels::Mode::On, x, y, 2) };
}
