//! A module or library of the present build, as a recipe is made from it or compared with it.

use model::options::CompileOptions;
use services::env::Env;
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
}
