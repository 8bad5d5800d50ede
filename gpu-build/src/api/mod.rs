//! What a build script calls to set a build going, and what it gets back.

mod report;
mod resolved;

use model::error::Error;

use crate::pipeline;
use crate::plan::Goal;
use crate::settings::Build;
pub use report::Report;
pub use resolved::Resolved;

impl Build {
    /// Finds the targets that will be built and the toolkit, and compiles nothing. A script can then
    /// choose its sources and macros by them.
    ///
    /// It goes by the settings so far, so call `archs`, `toolkit`, `name` and `prebuilt` first. If
    /// there is a bundle, the answer is the bundle's, and no toolkit is needed.
    ///
    /// ```no_run
    /// let mut build = gpu_build::Build::new();
    /// if build.resolve()?.arch_at_least(80) {
    ///     build.define("ENABLE_FP8", None);
    /// }
    /// build.dir("kernels").compile()?;
    /// # Ok::<(), gpu_build::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the target list is wrong, or needs a toolkit that is not there.
    pub fn resolve(&self) -> Result<Resolved, Error> {
        pipeline::forecast(self).map(Resolved::new)
    }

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
