// A generic function needs the launcher's bound.
include!("../prelude.rs");

fn case<T: Copy + 'static>(stream: &CudaStream, launch: Launch, x: Ptr<T>, by: T) {
    unsafe { kernels::scale(stream, launch, kernels::Mode::On, x, x, by) };
}
