//! Targets that other crates add.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use model::options::CompileOptions;

/// A target of your own: anything that turns a module's source into bytes to embed.
///
/// Attach it with `custom_target`. The program gets the bytes from `MODULE.image(name)`. It runs
/// each time the build script does, while holding one of Cargo's job slots.
pub trait CustomTarget: Send + Sync + 'static {
    /// The name that its object has among the module's, such as `spirv`.
    fn name(&self) -> &str;

    /// Makes the object.
    ///
    /// # Errors
    /// Any error fails the build, with the source's and the target's names.
    fn compile(&self, job: &CustomJob)
    -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>>;
}

impl fmt::Debug for dyn CustomTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What a [`CustomTarget`] is given.
pub struct CustomJob<'a> {
    pub(crate) source: &'a Path,
    pub(crate) options: &'a CompileOptions,
    pub(crate) scratch: &'a Path,
    /// What `depends_on` was given.
    pub(crate) dependencies: &'a Mutex<Vec<PathBuf>>,
}

impl CustomJob<'_> {
    /// The module's source. Cargo already watches it.
    pub fn source(&self) -> &Path {
        self.source
    }

    /// The module's `include` folders.
    pub fn includes(&self) -> &[PathBuf] {
        &self.options.includes
    }

    /// The module's macros, each as `NAME=value`.
    pub fn defines(&self) -> Vec<String> {
        self.options.macros.iter().filter_map(|item| item.assignment()).collect()
    }

    /// An empty folder for this job, which is removed after it.
    pub fn scratch_dir(&self) -> &Path {
        self.scratch
    }

    /// Reruns the build script when this file changes.
    pub fn depends_on(&self, path: impl AsRef<Path>) {
        services::lock(self.dependencies).push(path.as_ref().to_owned());
    }
}
