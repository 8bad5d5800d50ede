//! What a build script calls to set a build going, and what it gets back.

mod report;

use model::error::Error;

use crate::pipeline;
use crate::plan::Goal;
use crate::settings::Build;
pub use report::Report;

impl Build {
    /// Compiles what has changed, and writes the images and the Rust that `include_kernels!` includes.
    ///
    /// # Errors
    /// Every independent problem that was found, each with its place and its cure.
    pub fn compile(&self) -> Result<Report, Error> {
        pipeline::run(self, Goal::Use).map(Report::new)
    }

    /// Compiles for the targets that this build names, whatever the machine and its variables say,
    /// and writes the bundle into the [`prebuilt`](Self::prebuilt) folder.
    ///
    /// # Errors
    /// Those of [`compile`](Self::compile), and if there is no such folder set or the list has `native`.
    pub fn export(&self) -> Result<Report, Error> {
        pipeline::run(self, Goal::Export).map(Report::new)
    }
}
