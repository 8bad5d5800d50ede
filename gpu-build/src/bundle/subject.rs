//! A module or library of the present build, as a recipe is made from it or compared with it.

use std::path::Path;

use model::error::Result;
use model::options::CompileOptions;
use services::env::Env;
use services::files;
use services::out_dir::OutDir;

use super::places::Places;
use crate::settings::Layered;

pub(crate) struct Subject<'a> {
    pub(super) settings: &'a Layered,
    /// Those settings with their flags read, which shows every folder and file that they name.
    pub(super) options: &'a CompileOptions,
    /// The build's own target list, which the module's does not replace.
    pub(super) build_archs: Option<&'a str>,
    pub(super) places: Places<'a>,
    pub(super) env: &'a Env,
    pub(super) out_dir: &'a OutDir,
}

impl<'a> Subject<'a> {
    pub fn new(
        settings: &'a Layered,
        options: &'a CompileOptions,
        build_archs: Option<&'a str>,
        env: &'a Env,
        out_dir: &'a OutDir,
    ) -> Self {
        Self {
            settings,
            options,
            build_archs,
            places: Places::new(settings, options, env, out_dir),
            env,
            out_dir,
        }
    }

    /// What a recipe has the digest of. Publishing rewrites a crate's manifest, so that has a summary.
    pub(super) fn content(&self, path: &Path) -> Result<Vec<u8>> {
        let mut packages = self.settings.rust_crate().into_iter().flat_map(|one| &one.packages);
        match packages.find(|package| package.manifest() == self.env.root.join(path)) {
            Some(package) => Ok(package.summary.clone().into()),
            None => files::read(path),
        }
    }
}
