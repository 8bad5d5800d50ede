// Every use of a type parameter is the same type.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>, y: &mut CudaSlice<f64>) {
    unsafe { kernels::scale(stream, launch, kernels::Mode::On, x, y, 2.0f32) };
}
