//! Loads and launches the GPU kernels that `gpu-build` compiled into your crate.
//!
//! `include_kernels!` brings in one Rust module for each kernel source, with one typed launcher
//! for each kernel. Streams and buffers are [`cudarc`]'s own, or with the feature `hip` those of
//! that module.
//!
//! ```no_run
//! mod kernels {
//! #   /*
//!     gpu_runtime::include_kernels!();
//! #   */
//! #   pub mod blas {
//! #       use gpu_runtime::*;
//! #       pub unsafe fn saxpy(
//! #           _: &impl Stream, _: Launch, _: f32, _: impl Input<f32>, _: impl Output<f32>, _: u32,
//! #       ) -> Result<(), Error> { unreachable!() }
//! #   }
//! }
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let stream = gpu_runtime::context(0)?.default_stream();
//!     let x = stream.clone_htod(&[1.0f32; 1000])?;
//!     let mut y = stream.alloc_zeros::<f32>(1000)?;
//!     let launch = gpu_runtime::Launch::for_len(1000);
//!     // SAFETY: both buffers hold 1000 elements.
//!     unsafe { kernels::blas::saxpy(&stream, launch, 2.0, &x, &mut y, 1000)? };
//!     assert_eq!(stream.clone_dtoh(&y)?, [2.0; 1000]);
//!     Ok(())
//! }
//! ```
//!
//! Nothing touches the driver until it is needed, so a program starts on a machine without CUDA
//! and gets an [`Error`] from [`context`].

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
mod argument;
mod backend;
mod buffer;
#[allow(missing_docs, reason = "only generated code uses it")]
mod contract;
mod cuda;
mod device;
mod dim;
mod error;
mod global;
#[cfg(feature = "hip")]
pub mod hip;
mod launch;
mod module;
mod object;
mod occupancy;
mod parameter;
mod pointer;
mod resources;
mod shape;
mod stream;
mod target;
mod timer;
mod transfer;
mod tuner;
pub mod types;

pub use {cudarc, float8, half};

pub use argument::{Arg, AsMatrix, AsMemRef, Input, MemRef, Output, Pack, Word};
pub use buffer::{Slice, SliceMut};
pub use cuda::{BorrowedMemory, Edge, Sampling, SharedInput, Texel, Texture};
pub use cuda::{borrow_memory, borrow_stream, context};
pub use dim::Dim;
pub use error::{Error, Limit};
pub use global::Global;
pub use module::{Kernel, Module};
pub use object::{Format, Object};
pub use occupancy::Occupancy;
pub use parameter::Parameter;
pub use pointer::Ptr;
pub use resources::Resources;
pub use shape::Launch;
pub use stream::{Buffer, Context, Stream};
pub use target::{Target, Vendor};
pub use timer::{Timer, Timing};
pub use transfer::{download, synchronize, upload};
pub use tuner::{Outputs, Trial, Tuner, Tuning};

/// Includes the code that `gpu_build::Build::compile` generated. Give it a module of its own.
///
/// | Form | Includes |
/// |---|---|
/// | `include_kernels!()` | the build with the default name |
/// | `include_kernels!("x")` | the build that called `name("x")` |
/// | `include_kernels!(path = "dir/gpu-build/kernels.rs")` | code generated outside a build script |
#[macro_export]
macro_rules! include_kernels {
    () => {
        $crate::include_kernels!("kernels");
    };
    ($name:literal) => {
        $crate::include_kernels!(
            path = ::core::env!(
                ::core::concat!("GPU_BUILD_KERNELS_", ::core::env!("CARGO_PKG_NAME"), "_", $name),
                ::core::concat!(
                    "build.rs compiled no build with the name `",
                    $name,
                    "`. Give ",
                    "`include_kernels!` the name that `gpu_build::Build::name` was given"
                )
            )
        );
    };
    (path = $path:expr) => {
        use $crate::__private::runtime as __rt;
        ::core::include!($path);
    };
}

/// Includes the declarations of the `extern "C"` functions that a library of `gpu_build::Build::library`
/// defines, with their types. It does not need [`include_kernels!`].
///
/// | Form | Includes |
/// |---|---|
/// | `include_library!("ops")` | the library with that name, from any of the crate's builds |
/// | `include_library!(path = "dir/gpu-build/ops.library.rs")` | code generated outside a build script |
///
/// A `cudaStream_t` is what cudarc's `CudaStream::cu_stream` gives, and a device pointer comes from
/// [`Ptr::as_ptr`].
#[macro_export]
macro_rules! include_library {
    ($name:literal) => {
        $crate::include_library!(
            path = ::core::env!(
                ::core::concat!("GPU_BUILD_LIBRARY_", ::core::env!("CARGO_PKG_NAME"), "_", $name),
                ::core::concat!(
                    "build.rs compiled no library with the name `",
                    $name,
                    "`. Give ",
                    "`include_library!` the name that `gpu_build::Build::library` was given"
                )
            )
        );
    };
    (path = $path:expr) => {
        // Unlike a plain import, this can stand beside those of other libraries and of kernels.
        #[allow(unused_imports, clippy::wildcard_imports)]
        use $crate::__private::for_libraries::*;
        ::core::include!($path);
    };
}
