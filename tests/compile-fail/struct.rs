// Two structs are different types, even if they have the same layout.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, size: kernels::Size) {
    unsafe { kernels::shift(stream, launch, size) };
}
