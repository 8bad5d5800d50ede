// The host passes the crate's own type, and none that only looks like it.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch) {
    blas::place(stream, launch, (1.0, 2.0));
}
