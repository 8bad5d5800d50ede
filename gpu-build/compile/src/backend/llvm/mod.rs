//! LLVM, behind a seam: plain requests in, plain data out.
//!
//! It links no LLVM: [`get`] opens one, or says what is missing. A build that has no IR never asks.
#![cfg_attr(not(unix), allow(dead_code, reason = "only `opened` makes and reads most of these"))]

mod interface;
#[cfg(unix)]
mod opened;
pub(crate) mod rust;

use model::error::Result;
use services::env::Env;

pub(crate) use interface::{Failure, Generated, Llvm, Program, Request, USE_A_NEWER_ONE};

/// The process's one LLVM, which the first call that succeeds opens.
#[cfg(unix)]
pub(crate) fn get(env: &Env) -> Result<&'static dyn Llvm> {
    Ok(opened::open(env)?)
}

#[cfg(not(unix))]
pub(crate) fn get(_: &Env) -> Result<&'static dyn Llvm> {
    let tried = "this system: gpu-build opens LLVM only on Linux and macOS";
    let cure = "Compile LLVM IR, MLIR and AMD targets on one of those, and bring the result here with `prebuilt`.";
    Err(model::error::not_found("LLVM", vec![tried.into()], cure))
}
