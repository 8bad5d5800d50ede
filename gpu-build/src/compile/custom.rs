//! Targets that other crates add.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::cache::{Blob, Inputs};
use crate::error::Result;
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;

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
    plan: &'a ModulePlan,
    session: &'a Session,
    scratch: &'a Path,
}

impl CustomJob<'_> {
    /// The module's source. Cargo already watches it.
    pub fn source(&self) -> &Path {
        &self.plan.source.path
    }

    /// The module's `include` folders.
    pub fn includes(&self) -> &[PathBuf] {
        &self.plan.options.includes
    }

    /// The module's macros, each as `NAME=value`.
    pub fn defines(&self) -> Vec<String> {
        self.plan.options.macros.iter().filter_map(|item| item.assignment()).collect()
    }

    /// An empty folder for this job, which is removed after it.
    pub fn scratch_dir(&self) -> &Path {
        self.scratch
    }

    /// Reruns the build script when this file changes.
    pub fn depends_on(&self, path: impl AsRef<Path>) {
        let own = [self.session.env.shorten(path.as_ref())].into();
        self.session.watch(&self.plan.name, &Inputs { own, ..Inputs::default() });
    }
}

/// Each custom target's name and object.
pub(crate) fn compile(plan: &ModulePlan, session: &Session) -> Result<Vec<(String, Blob)>> {
    let objects = plan.custom_targets.iter().map(|target| {
        let name = target.name().to_owned();
        let bytes = session.job(plan.label(None), Stage::Compile, plan.cost(), |scratch| {
            target.compile(&CustomJob { plan, session, scratch: scratch.path() }).map_err(|error| {
                crate::Error::Compile {
                    path: plan.source.path.clone(),
                    targets: vec![name.clone()],
                    output: error.to_string(),
                    hint: None,
                }
            })
        })?;
        Ok((name, bytes.into()))
    });
    crate::error::gather(objects)
}
