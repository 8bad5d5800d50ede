//! LLVM, behind a seam: plain requests in, plain data out.
//!
//! The implementation exists only with the `llvm` feature. It links no LLVM: [`get`] opens one, or
//! says what is missing, and a build that has no IR never asks.
#![cfg_attr(not(with_llvm), allow(dead_code))]

#[cfg(with_llvm)]
mod amd;
#[cfg(with_llvm)]
mod describe;
#[cfg(with_llvm)]
mod forward;
#[cfg(with_llvm)]
mod generate;
#[cfg(with_llvm)]
mod ir;
#[cfg(with_llvm)]
mod library;
#[cfg(with_llvm)]
mod nvidia;
#[cfg(with_llvm)]
mod sandbox;
#[cfg(with_llvm)]
mod search;
#[cfg(with_llvm)]
mod too_new;

use std::fmt;
use std::path::PathBuf;

use crate::cache::{Blob, Key};
use crate::env::Env;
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

/// Why no code was generated.
pub(crate) struct Failure {
    pub message: String,
    /// The symbols that the IR uses and no library defines, if that is the reason.
    pub undefined: Vec<String>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, undefined: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

/// Which shared library is in use.
pub(crate) struct Identity {
    pub path: PathBuf,
    pub version: Version,
}

impl Identity {
    /// The start of a key, for a result that this LLVM shapes.
    pub fn key(&self, stage: &str) -> Key {
        Key::new(stage).with_stamp(&self.path).with(&self.version)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Version { major, minor, patch } = self.version;
        write!(f, "LLVM {major}.{minor}.{patch} ({})", self.path.display())
    }
}

/// What to do about an LLVM that is too old for the job.
pub(crate) const USE_A_NEWER_ONE: &str =
    "install a newer LLVM's shared library, or name one with GPU_BUILD_LLVM";

/// An error is LLVM's message, or ours about the IR.
pub(crate) trait Llvm: Sync {
    fn identity(&self) -> &Identity;
    /// Whose GPUs the IR's triple names; `None` if it has no triple.
    fn vendor(&self, input: &Input) -> Result<Option<Vendor>, String>;
    fn describe(&self, program: &Program) -> Result<Described, String>;
    fn generate(&self, request: &Request) -> Result<Generated, Failure>;
    /// The PTX of an empty module, whose header shows what LLVM made of the features.
    fn empty_ptx(&self, features: &str) -> Result<Vec<u8>, String>;
    fn read_code_object(&self, bytes: &[u8]) -> Result<Vec<AmdKernel>, String>;
}

/// The process's one LLVM, which the first call that succeeds opens.
#[cfg(with_llvm)]
pub(crate) fn get(env: &Env) -> Result<&'static dyn Llvm> {
    Ok(library::for_build(env)?)
}

#[cfg(not(with_llvm))]
pub(crate) fn get(_: &Env) -> Result<&'static dyn Llvm> {
    let (tried, cure) = if cfg!(feature = "llvm") {
        (
            "this system: gpu-build opens LLVM only on Linux and macOS",
            "Compile LLVM IR, MLIR and AMD targets on one of those, and bring the result here with `prebuilt`.",
        )
    } else {
        (
            "the `llvm` feature: it is off",
            "LLVM IR, MLIR and AMD targets need it. In Cargo.toml, give gpu-build `features = [\"llvm\"]`.",
        )
    };
    Err(crate::Error::NotFound {
        what: "LLVM".into(),
        tried: vec![tried.into()],
        cure: cure.into(),
    })
}
