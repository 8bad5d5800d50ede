//! The generated code under test.

// For `map_type`: the doctests include the same generated code, and must find `Ray` too.
extern crate self as gpu_build_tests;

pub mod allocations;
pub mod clusters;
pub mod harness;
pub mod random;

/// The kernels in `tests/kernels`.
pub mod kernels {
    gpu_runtime::include_kernels!();
}

/// Modules whose sources are a cubin and a fatbin.
pub mod ready {
    gpu_runtime::include_kernels!("ready");
}

/// Kernels with contracts.
pub mod checked {
    gpu_runtime::include_kernels!("checked");
}

/// A kernel in CUDA Tile C++, if the toolkit can build one.
#[cfg(has_tile)]
pub mod tile {
    gpu_runtime::include_kernels!("tile");
}

/// What is in `tests/bundle-v1`.
pub mod v1 {
    gpu_runtime::include_kernels!("v1");
}

/// The sources in `tests/routes` that are LLVM IR.
#[cfg(has_llvm)]
pub mod ir {
    gpu_runtime::include_kernels!("ir");
}

/// Those that are MLIR.
#[cfg(has_mlir)]
pub mod mlir {
    gpu_runtime::include_kernels!("mlir");
}

/// The crates in `tests/rust`.
#[cfg(has_rust)]
pub mod rust {
    gpu_runtime::include_kernels!("rust");
}

/// The kernels in `tests/triton`.
#[cfg(has_triton)]
pub mod triton {
    gpu_runtime::include_kernels!("triton");
}

/// Stands for the C++ struct of the same name, through `map_type`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ray {
    /// Where it starts.
    pub origin: [f32; 3],
    /// How far it goes.
    pub length: f32,
}

/// Makes the Rust snippets of each page into doctests.
macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    amd: "docs/amd.md",
    building: "docs/building.md",
    contracts: "docs/contracts.md",
    fast_rust: "docs/fast-rust.md",
    launchers: "docs/launchers.md",
    launching: "docs/launching.md",
    libraries: "docs/libraries.md",
    linking: "docs/linking.md",
    llvm: "docs/llvm.md",
    migrating: "docs/migrating.md",
    prebuilt: "docs/prebuilt.md",
    tensor_cores: "docs/tensor-cores.md",
    templates: "docs/templates.md",
    kernels_in_triton: "docs/triton.md",
    tuning: "docs/tuning.md",
    readme: "README.md",
}
