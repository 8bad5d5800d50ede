//! What a build did.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::pipeline::Outcome;

/// What [`Build::compile`](crate::Build::compile) did. `Display` gives each module's kernels,
/// targets and size, and the time of each step that ran; `cargo build -vv` shows the same text.
#[derive(Debug)]
pub struct Report {
    pub(crate) outcome: Outcome,
    targets: Vec<String>,
}

impl Report {
    pub(super) fn new(outcome: Outcome) -> Self {
        Self { targets: outcome.targets(), outcome }
    }

    /// The generated Rust file. Outside a build script, give it to `include_kernels!(path = …)`.
    pub fn generated_file(&self) -> &Path {
        &self.outcome.written.rust
    }

    /// The header of [`c_symbols`](crate::Build::c_symbols).
    pub fn c_header(&self) -> Option<&Path> {
        self.outcome.written.c_header.as_deref()
    }

    /// The targets that any module or library has code for, such as `sm_90`, in ascending order.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The major and minor version of the CUDA that compiled the code, here or for the bundle.
    pub fn cuda_version(&self) -> Option<(u32, u32)> {
        self.outcome.release.map(|release| (release.major, release.minor))
    }

    /// The toolkit's folder, which holds `bin/nvcc`. `None` if the build needed no toolkit.
    pub fn cuda_root(&self) -> Option<&Path> {
        self.outcome.cuda.as_ref().map(|cuda| &*cuda.root)
    }

    /// The folders of the toolkit's headers.
    pub fn cuda_include_dirs(&self) -> &[PathBuf] {
        self.outcome.cuda.as_ref().map_or(&[], |cuda| &cuda.include_dirs)
    }

    /// The folder of the toolkit's libraries for the machine that the program will run on.
    pub fn cuda_lib_dir(&self) -> Option<&Path> {
        self.outcome.cuda.as_ref()?.lib_dir.as_deref()
    }

    /// The warnings that the build showed, each once.
    pub fn warnings(&self) -> &[String] {
        &self.outcome.warnings
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outcome.fmt(f)
    }
}
