// A template's instance has no launcher unless `instantiate` names it.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, out: &mut CudaSlice<i32>) {
    unsafe { kernels::tiled(stream, launch, out) };
}
