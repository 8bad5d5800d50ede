//! The tools that compile, assemble, link and pack. Each file runs one, and caches what it makes.

#[cfg(feature = "llvm")]
pub(crate) mod clang;
#[cfg(feature = "llvm")]
pub(crate) mod codegen;
pub(crate) mod cuda;
pub(crate) mod fatbinary;
pub(crate) mod lld;
#[cfg(feature = "llvm")]
pub(crate) mod llvm;
pub(crate) mod messages;
mod nvfatbin;
pub(crate) mod nvlink;
mod nvptxcompiler;
#[cfg(feature = "llvm")]
mod nvvm;
pub(crate) mod product;
#[cfg(feature = "llvm")]
mod ptx_version;
pub(crate) mod ptxas;
pub(crate) mod reading;
pub(crate) mod wrapper;
