// A kernel writes a slice of atomics, so the launch needs it exclusively.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, bins: &CudaSlice<u32>) {
    blas::count(stream, launch, bins);
}
