// A 64-bit parameter of PTX takes a `u64` or a pointer, and nothing narrower.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { raw::word(stream, launch, 1u32) };
}
