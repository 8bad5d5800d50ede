// An argument keeps its buffer borrowed until the launch.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, mut y: CudaSlice<f32>) {
    let args = [Arg::output(&mut y)];
    drop(y);
    unsafe { kernels::saxpy::KERNEL.launch(stream, launch, args) };
}
