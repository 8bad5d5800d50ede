//! The steps that several languages share.

pub(crate) mod per_target;
#[cfg(feature = "llvm")]
pub(crate) mod through_llvm;

use model::error::Result;
use services::env::Env;

/// Fails unless LLVM can be used, and then says how to get it.
#[cfg(feature = "llvm")]
pub(crate) fn require_llvm(env: &Env) -> Result<()> {
    crate::backend::llvm::get(env).map(drop)
}

#[cfg(not(feature = "llvm"))]
pub(crate) fn require_llvm(_: &Env) -> Result<()> {
    Err(llvm_is_off())
}

#[cfg(not(feature = "llvm"))]
pub(crate) fn llvm_is_off() -> model::error::Error {
    let cure = "Kernels in Rust, LLVM IR, MLIR and AMD targets need it. In Cargo.toml, give gpu-build `features = [\"llvm\"]`.";
    model::error::not_found("LLVM", vec!["the `llvm` feature: it is off".into()], cure)
}
