// A template's launcher takes its values after the launch.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, out: &mut CudaSlice<i32>) {
    unsafe { kernels::tiled(stream, launch, out) };
}
