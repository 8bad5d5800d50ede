// Two types that were each built, but not together, do not compile.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: Ptr<f32>, y: Ptr<f32>) {
    unsafe { kernels::convert::<f32, f32>(stream, launch, x, y) };
}
