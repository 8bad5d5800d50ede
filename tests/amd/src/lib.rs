//! The generated code under test.

/// Kernels of each language.
pub mod kernels {
    gpu_runtime::include_kernels!();
}

/// Modules for targets other than the plain chips.
pub mod chosen {
    gpu_runtime::include_kernels!("chosen");
}
