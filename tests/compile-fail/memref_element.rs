// A memref's elements have the parameter's type.
include!("../prelude.rs");

/// This is the bound that a launcher has for such a parameter. It needs no MLIR to build.
fn launcher(_: impl AsMemRef<f32, 2>) {}

fn case(x: &CudaSlice<f64>) {
    launcher(MemRef::new(x, [2, 2]));
}
