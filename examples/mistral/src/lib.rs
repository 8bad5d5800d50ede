//! The CUDA code of mistralrs-core, mistralrs-quant and mistralrs-paged-attn, with no declaration
//! written by hand.

/// The host functions of mistralrs-core.
pub mod core {
    gpu_runtime::include_library!("mistralrscuda");
}

/// Those of mistralrs-quant.
pub mod quant {
    gpu_runtime::include_library!("mistralrsquant");
}

/// Those of mistralrs-paged-attn.
pub mod paged_attn {
    gpu_runtime::include_library!("mistralrspagedattention");
}

/// Launchers for the kernels that the example runs.
pub mod kernels {
    gpu_runtime::include_kernels!();
}

/// Launchers for the kernels of every file that compiles in less than a minute.
#[cfg(feature = "corpus")]
pub mod corpus {
    gpu_runtime::include_kernels!("corpus");
}
