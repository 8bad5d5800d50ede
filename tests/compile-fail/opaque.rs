// Bytes of an unknown type have their alignment, which an array of bytes lacks.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    unsafe { raw::blob(stream, launch, [0u8; 24]) };
}
