// A generic launcher needs an exclusive borrow of what the kernel writes.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, x: &CudaSlice<f32>) {
    unsafe { kernels::scale(stream, launch, kernels::Mode::On, x, x, 2.0) };
}
