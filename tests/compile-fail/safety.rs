// A launcher is unsafe, because types do not prove that a kernel stays in bounds.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    kernels::saxpy(stream, launch, 2.0, x, y, 1);
}
