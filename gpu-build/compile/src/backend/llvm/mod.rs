//! The LLVM back end. Requests and results are plain data, with no LLVM types.
//!
//! LLVM is not linked: [`get`] opens its shared library. A build without IR never calls it.

mod interface;
mod opened;
pub(crate) mod rust;

use model::error::Result;
use services::env::Env;

pub(crate) use interface::{Failure, Generated, Llvm, Program, Request, USE_A_NEWER_ONE};

/// Returns the process's LLVM. The first successful call opens it.
pub(crate) fn get(env: &Env) -> Result<&'static dyn Llvm> {
    Ok(opened::open(env)?)
}
