//! LLVM, behind a seam: plain requests in, plain data out.
//!
//! The implementation exists only with the `llvm` feature and an LLVM to link. Without them
//! [`get`] says what is missing, and a build that has no IR never asks.
#![cfg_attr(not(llvm_linked), allow(dead_code))]

#[cfg(llvm_linked)]
mod amd;
#[cfg(llvm_linked)]
mod describe;
#[cfg(llvm_linked)]
mod generate;
#[cfg(llvm_linked)]
mod ir;
#[cfg(llvm_linked)]
mod nvidia;
#[cfg(llvm_linked)]
mod sandbox;

use crate::cache::Blob;
use crate::error::Result;
use crate::interface::{Definitions, Global, Resources, Signature};
use crate::settings::Rocdl;
use crate::target::{Target, Vendor};

/// LLVM IR, as text or bitcode, and what to call it in messages.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Input {
    pub name: String,
    pub bytes: Blob,
}

/// The user's IR, and what it is for.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Program {
    /// Linked into one.
    pub modules: Vec<Input>,
    pub target: Target,
    pub triple: String,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Request {
    pub program: Program,
    /// Only what is needed is taken, from the first that defines it.
    pub libraries: Vec<Input>,
    pub features: String,
    pub level: u32,
    pub fast: bool,
    pub ftz: bool,
    pub rocdl: Rocdl,
    pub debug: crate::plan::DebugInfo,
    pub keep_intermediates: bool,
}

#[derive(Default)]
pub(crate) struct Generated {
    /// Linked and optimised.
    pub bitcode: Vec<u8>,
    /// PTX, or a relocatable AMD object.
    pub code: Vec<u8>,
    /// By file extension, such as `linked.ll`.
    pub intermediates: Vec<(String, Vec<u8>)>,
    pub warnings: Vec<String>,
}

/// What IR says of itself, with the types that its signatures have.
#[derive(Default)]
pub(crate) struct Described {
    pub kernels: Vec<Signature>,
    pub globals: Vec<Global>,
    /// Under provisional keys.
    pub types: Definitions,
    /// The symbol that each `instantiate` variable points at.
    pub instances: Vec<Option<String>>,
    /// The IR as text, if it has debug info.
    pub with_debug_info: Option<String>,
}

/// One kernel in an AMD code object's metadata.
pub(crate) struct AmdKernel {
    pub symbol: String,
    pub parameter_sizes: Vec<u64>,
    pub resources: Resources,
}

/// An error is LLVM's message, or ours about the IR.
pub(crate) trait Llvm: Sync {
    /// Whose GPUs the IR's triple names; `None` if it has no triple.
    fn vendor(&self, input: &Input) -> Result<Option<Vendor>, String>;
    fn describe(&self, program: &Program) -> Result<Described, String>;
    fn generate(&self, request: &Request) -> Result<Generated, String>;
    fn read_code_object(&self, bytes: &[u8]) -> Result<Vec<AmdKernel>, String>;
}

/// Names the linked library, for keys.
pub(crate) const IDENTITY: &str = env!("GPU_BUILD_LLVM_FOUND");

#[cfg(llvm_linked)]
pub(crate) fn get() -> Result<&'static dyn Llvm> {
    Ok(&sandbox::Linked)
}

#[cfg(not(llvm_linked))]
pub(crate) fn get() -> Result<&'static dyn Llvm> {
    let cure = if cfg!(feature = "llvm") {
        "Use a Rust toolchain that has LLVM 22 as a shared library (1.95 on Linux does), or install LLVM 22 \
         (Debian's libllvm22). If it is in an unusual place, set GPU_BUILD_LLVM to the library's path."
    } else {
        "LLVM IR, MLIR and AMD targets need it. In Cargo.toml, give gpu-build `features = [\"llvm\"]`."
    };
    let tried = IDENTITY.split('\t').map(str::to_owned).collect();
    Err(crate::Error::NotFound { what: "LLVM 22".into(), tried, cure: cure.into() })
}
