// Safe code cannot add a type to those that were built.
include!("../prelude.rs");

impl kernels::fill::Types for u8 {
    fn __choose() -> &'static gpu_runtime::Kernel {
        kernels::fill::kernel::<f32>()
    }
}
