//! The [`Llvm`] trait, with its requests and results.

use std::fmt;
use std::path::PathBuf;

use model::digest::Blob;
use model::encode;
use model::options::{AmdOptions, DebugInfo, Ir};
use model::plan::ModulePlan;
use model::target::{Target, Vendor};
use reflect::View;
use services::cache::{Cache, Key};

use super::rust;

/// The user's IR and its target.
#[derive(Clone)]
pub(crate) struct Program {
    /// The modules, which are linked into one.
    pub modules: Vec<Ir>,
    pub target: Target,
    pub triple: String,
}

encode!(struct Program { modules, target, triple });

impl Program {
    pub fn new(plan: &ModulePlan, target: &Target, modules: &[Blob]) -> Self {
        let ir = |bytes| Ir { name: plan.source().path.display().to_string(), bytes };
        let triple = plan.ir.triple_for(target).to_owned();
        Self { modules: modules.iter().cloned().map(ir).collect(), target: target.clone(), triple }
    }
}

/// Every input of code generation.
#[derive(Clone)]
pub(crate) struct Request {
    pub program: Program,
    /// Only needed symbols are linked, each from the first library that defines it.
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
    /// The linked and optimised module.
    pub bitcode: Vec<u8>,
    /// PTX, or a relocatable AMD object.
    pub code: Vec<u8>,
    /// Intermediate files by extension, such as `linked.ll`.
    pub intermediates: Vec<(String, Vec<u8>)>,
    pub warnings: Vec<String>,
}

/// The kernels, variables and types that were read from IR.
#[derive(Default)]
pub(crate) struct Described {
    /// The keys of the view's types are provisional.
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
    /// Starts a cache key for a result that depends on this LLVM.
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

/// The advice for an LLVM that is too old.
pub(crate) const USE_A_NEWER_ONE: &str =
    "install a newer LLVM's shared library, or name one with GPU_BUILD_LLVM";

/// The jobs that LLVM runs. An error is LLVM's message, or this crate's message about the IR.
pub(crate) trait Llvm: Sync {
    fn identity(&self) -> &Identity;
    /// Returns the vendor that the IR's triple names, or `None` if it has no triple.
    fn vendor(&self, input: &Ir) -> Result<Option<Vendor>, String>;
    fn describe(&self, program: &Program) -> Result<Described, String>;
    fn generate(&self, request: &Request) -> Result<Generated, Failure>;
    /// Compiles an empty module. The PTX header shows how LLVM understood the features.
    fn empty_ptx(&self, features: &str) -> Result<Vec<u8>, String>;
    fn link_rust(&self, crates: rust::Crates) -> Result<rust::Linked, String>;
    fn retarget_rust(&self, request: &rust::Request) -> Result<rust::Retargeted, String>;
}
