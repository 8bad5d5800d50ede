//! The LLVM back end. Requests and results are plain data, with no LLVM types.
//!
//! LLVM is not linked: [`get`] opens its shared library. A build without IR never calls it.
#![cfg_attr(not(unix), allow(dead_code, reason = "only `opened` makes and reads most of these"))]

mod interface;
#[cfg(unix)]
mod opened;
pub(crate) mod rust;

use model::error::Result;
use services::env::Env;

pub(crate) use interface::{Failure, Generated, Llvm, Program, Request, USE_A_NEWER_ONE};

/// Returns the process's LLVM. The first successful call opens it.
#[cfg(unix)]
pub(crate) fn get(env: &Env) -> Result<&'static dyn Llvm> {
    Ok(opened::open(env)?)
}

#[cfg(not(unix))]
pub(crate) fn get(_: &Env) -> Result<&'static dyn Llvm> {
    let tried = "this system: gpu-build opens LLVM only on Linux and macOS";
    let help = "Compile LLVM IR, MLIR and AMD targets on one of those, and bring the result here with `prebuilt`.";
    Err(model::error::not_found("LLVM", vec![tried.into()], help))
}
