//! The [`Llvm`] trait, with its requests and results.

use std::fmt;
use std::path::PathBuf;

use model::encode;
use model::options::{AmdOptions, DebugInfo, Ir};
use model::target::{Target, Vendor};
use reflect::View;
use services::cache::{Cache, Key};

use super::rust;

/// The user's IR, and what it is for.
#[derive(Clone)]
pub(crate) struct Program {
    /// Linked into one.
    pub modules: Vec<Ir>,
    pub target: Target,
    pub triple: String,
}

encode!(struct Program { modules, target, triple });

/// All that generating code depends on.
#[derive(Clone)]
pub(crate) struct Request {
    pub program: Program,
    /// Only what is needed is taken, from the first that defines it.
    pub libraries: Vec<Ir>,
    pub features: String,
    pub level: u32,
    pub fast: bool,
    pub ftz: bool,
    pub amd: AmdOptions,
    pub debug: DebugInfo,
    pub keep_intermediates: bool,
}

encode!(struct Request { program, libraries, features, level, fast, ftz, amd, debug, keep_intermediates });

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
    /// Its types have provisional keys.
    pub view: View,
    /// The IR as text, if it has debug info.
    pub with_debug_info: Option<String>,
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

#[derive(Clone, Copy, Default)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

encode!(struct Version { major, minor, patch });

/// Which shared library is in use.
pub(crate) struct Identity {
    pub path: PathBuf,
    pub version: Version,
}

impl Identity {
    /// The start of a key, for a result that this LLVM shapes.
    pub fn key(&self, stage: &str, cache: &Cache) -> Key {
        Key::new(stage).with(&cache.digest_of(&self.path)).with(&self.version)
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
    fn vendor(&self, input: &Ir) -> Result<Option<Vendor>, String>;
    fn describe(&self, program: &Program) -> Result<Described, String>;
    fn generate(&self, request: &Request) -> Result<Generated, Failure>;
    /// The PTX of an empty module, whose header shows what LLVM made of the features.
    fn empty_ptx(&self, features: &str) -> Result<Vec<u8>, String>;
    fn link_rust(&self, crates: rust::Crates) -> Result<rust::Linked, String>;
    fn retarget_rust(&self, request: &rust::Request) -> Result<rust::Retargeted, String>;
}
