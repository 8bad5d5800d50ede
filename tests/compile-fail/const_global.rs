// A `const` variable is not among the globals, so it cannot be written.
include!("../prelude.rs");

fn case(stream: &CudaStream) {
    kernels::globals::fixed.write(stream, &1);
}
