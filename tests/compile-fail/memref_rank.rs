// A memref has the parameter's rank, and a plain buffer has rank 1.
include!("../prelude.rs");

/// This is the bound that a launcher has for such a parameter. It needs no MLIR to build.
fn launcher(_: impl AsMemRef<f32, 2>) {}

fn case(x: &CudaSlice<f32>) {
    launcher(x);
}
