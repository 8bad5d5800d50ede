//! A module or library of the current build, from which a recipe is made or with which one is compared.

use std::path::Path;

use model::error::Result;
use model::options::CompileOptions;
use services::env::Env;
use services::files;
use services::out_dir::OutDir;

use super::portable_paths::PortablePaths;
use crate::settings::Layered;

pub(crate) struct Subject<'a> {
    pub(super) settings: &'a Layered,
    /// The settings with their flags parsed, so that every folder and file in a flag is known.
    pub(super) options: &'a CompileOptions,
    /// The build's own target list, which the module's does not replace.
    pub(super) build_archs: Option<&'a str>,
    pub(super) portable: PortablePaths<'a>,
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
        let portable = PortablePaths::new(settings, options, env, out_dir);
        Self { settings, options, build_archs, portable, env, out_dir }
    }

    /// Reads the bytes that a recipe hashes for a file. For a `Cargo.toml` they are a summary, because
    /// publishing rewrites the file.
    pub(super) fn content(&self, path: &Path) -> Result<Vec<u8>> {
        let mut packages = self.settings.rust_crate().into_iter().flat_map(|one| &one.packages);
        match packages.find(|package| package.manifest() == self.env.root.join(path)) {
            Some(package) => Ok(package.summary.clone().into()),
            None => files::read(path),
        }
    }
}
