//! Compiles GPU kernels from `build.rs`, embeds them in your crate, and generates a typed Rust
//! launcher for each.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), gpu_build::Error> {
//!     gpu_build::Build::new()
//!         .dir("kernels")
//!         .module("gemm", |m| m.file("hopper/gemm.cu").archs("90a").instances("gemm<{64,128}>"))
//!         .compile()?;
//!     Ok(())
//! }
//! ```
//!
//! The crate then includes the result with `mod kernels { gpu_runtime::include_kernels!(); }`,
//! and `kernels/blas.cu`'s kernel `saxpy` is the function `kernels::blas::saxpy`.
//!
//! The build needs a CUDA toolkit (12.4 or later) and no GPU. Start at [`Build`].

#[cfg(feature = "__fuzz")]
#[doc(hidden)]
#[path = "fuzz.rs"]
pub mod __fuzz;
mod api;
mod bundle;
#[cfg(feature = "cli")]
mod cli;
mod pipeline;
mod plan;
mod settings;

pub use api::{Report, Resolved};
pub use model::error::Error;
pub use settings::{
    Arguments, Build, Compiler, CudaRuntime, CustomJob, CustomTarget, Format, Library,
    LibraryFiles, Module, Rocdl, Select, Spills,
};

/// The `gpu-build` command, for its executable alone.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
