//! Makes the cache's record of one run of a preprocessor, from what it wrote.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use formats::preprocessor;
use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use services::cache::Reading;
use services::env::Env;
use services::files;
use services::scratch::Scratch;
use services::trace::{Trace, is_system};

use crate::unit::Unit;

/// What stands for a job's scratch folder in line markers, since its name differs on every run.
const SCRATCH_NAME: &str = "gpu-build";

/// A preprocessor's output, with the same name for its scratch folder on every run.
pub(crate) fn without_scratch(text: &[u8], scratch: &Scratch) -> Vec<u8> {
    let folder = scratch.path().to_string_lossy().replace('\\', "\\\\");
    formats::replace(text, &folder, SCRATCH_NAME)
}

pub(crate) struct PreprocessorRun<'a> {
    pub started: SystemTime,
    pub text: &'a [u8],
    /// The files that it read, from its line markers or its dependency file.
    pub files: BTreeSet<PathBuf>,
    /// The folders of its search list.
    pub folders: &'a [PathBuf],
    /// The folders of the toolkit, whose headers are not the user's.
    pub installed: &'a [PathBuf],
    pub trace: Option<&'a Trace>,
}

impl PreprocessorRun<'_> {
    pub fn record(&self, unit: Unit, env: &Env) -> Result<Reading> {
        let entered = &self.files;
        // A name that is not Unicode cannot be found again.
        let are_all_known = !entered.is_empty()
            && !entered.iter().any(|path| path.to_string_lossy().contains('\u{fffd}'));

        let mut inputs =
            self.trace.map(|trace| trace.inputs(self.installed, env)).unwrap_or_default();
        // A preprocessor that is linked statically, or runs elsewhere, leaves no trace.
        let is_complete = self.trace.is_some_and(|trace| trace.is_readable)
            && inputs.others.contains(&unit.source.path);
        inputs.own.insert(unit.source.path.clone());
        // A marker may also have a name that `#line` gave, or one such as `<built-in>`.
        for path in entered.iter().filter(|path| path.is_file()) {
            if is_system(path, self.installed) && *path != unit.source.path {
                inputs.system.insert(path.clone());
            } else {
                inputs.own.insert(env.shorten(path));
            }
        }
        for file in &inputs.own {
            files::check_encoding(file, &files::read_start(file)?)?;
        }
        inputs.own.extend(unit.options.options_files.iter().filter(|path| path.is_file()).cloned());
        let Inputs { own, system, others, .. } = &mut inputs;
        others.retain(|path| !own.contains(path) && !system.contains(path));

        // MSVC prints no search list, so the folders that it was given count too.
        let options = unit.options;
        let mut folders = [self.folders, &options.includes, &options.system_includes].concat();
        if cfg!(windows) {
            folders.extend(env.path_list("INCLUDE"));
        }
        inputs.searched.extend(folders.iter().map(|folder| env.shorten(folder)));
        if !is_complete {
            inputs.searched.extend(inputs.own_folders());
            // Macros can name a header anywhere, so Cargo watches the whole crate. Only on Linux can
            // it do that without the target folder, which changes on every build.
            inputs.searched.extend(cfg!(target_os = "linux").then(|| ".".into()));
        }
        Ok(Reading {
            inputs,
            text: Digest::of(self.text),
            started: self.started,
            is_repeatable: are_all_known && !preprocessor::tells_the_time(self.text),
            is_complete,
        })
    }
}
