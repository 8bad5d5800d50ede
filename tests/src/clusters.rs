//! The same kernels with clusters, from each kind of input.

use gpu_runtime::Module;

mod compiled {
    gpu_runtime::include_kernels!("compiled_clusters");
}

mod ready {
    gpu_runtime::include_kernels!("ready_clusters");
}

mod bundled {
    gpu_runtime::include_kernels!("stored_clusters");
}

/// From `kernels/clusters.cu`, and from its images as ready-made inputs.
pub static BUILT: [&Module; 5] = [
    &compiled::whole::MODULE,
    &compiled::split::MODULE,
    &ready::from_ptx::MODULE,
    &ready::from_cubin::MODULE,
    &ready::from_fatbin::MODULE,
];

/// From `bundle-clusters`.
pub static STORED: &Module = &bundled::stored::MODULE;
