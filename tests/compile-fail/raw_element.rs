// A raw pointer has an element type too.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: Ptr<f64>, y: Ptr<f32>) {
    unsafe { kernels::saxpy(stream, launch, 2.0, x, y, 1) };
}
