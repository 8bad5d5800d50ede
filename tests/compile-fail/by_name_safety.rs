// A launch by name is unsafe too.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    kernels::saxpy::KERNEL.launch(stream, launch, []);
}
