//! Makes the cache's record of one run of a preprocessor, from what it wrote.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::cache::{Digest, Inputs, Reading, folder_of};
use crate::error::Result;
use crate::files::{self, Scratch};
use crate::formats::preprocessor;
use crate::plan::ModulePlan;
use crate::session::Session;

/// The variables that add folders to a C++ compiler's search for headers.
pub(crate) const HEADER_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

/// What stands for a job's scratch folder in line markers, since its name differs on every run.
const SCRATCH_NAME: &str = "gpu-build";

/// A preprocessor's output, with the same name for its scratch folder on every run.
pub(super) fn without_scratch(text: &[u8], scratch: &Scratch) -> Vec<u8> {
    let folder = scratch.path().to_string_lossy().replace('\\', "\\\\");
    crate::formats::replace(text, &folder, SCRATCH_NAME)
}

pub(super) struct Run<'a> {
    pub started: SystemTime,
    /// The output, with its line markers.
    pub text: &'a [u8],
    /// The folders that it said it searches.
    pub folders: &'a [PathBuf],
    /// The installs whose headers are not the user's.
    pub toolkit_roots: &'a [&'a Path],
}

impl Run<'_> {
    pub fn record(&self, plan: &ModulePlan, session: &Session) -> Result<Reading> {
        let env = &session.env;
        let text = String::from_utf8_lossy(self.text);
        let entered = preprocessor::files_entered(&text);
        // A name that is not Unicode cannot be found again.
        let are_all_known = !entered.is_empty()
            && !entered.iter().any(|path| path.to_string_lossy().contains('\u{fffd}'));

        let mut inputs = Inputs::default();
        inputs
            .searched
            .extend(self.search_list(plan, session).iter().map(|folder| env.shorten(folder)));
        inputs.own.insert(plan.source.path.clone());
        let system_folders = self.system_folders();
        // A marker may also have a name that `#line` gave, or one such as `<built-in>`.
        for path in entered.into_iter().filter(|path| path.is_file()) {
            let is_system = system_folders.iter().any(|folder| path.starts_with(folder));
            if is_system && path != plan.source.path {
                inputs.system.insert(path);
            } else {
                inputs.own.insert(env.shorten(&path));
            }
        }
        add_named_places(&mut inputs, plan, &system_folders)?;
        inputs.own.extend(plan.options.options_files.iter().filter(|path| path.is_file()).cloned());
        Ok(Reading {
            inputs,
            text: Digest::of(self.text),
            started: self.started,
            is_repeatable: are_all_known && !preprocessor::tells_the_time(&text),
        })
    }

    /// MSVC prints no list, so the folders that it was given count too.
    fn search_list(&self, plan: &ModulePlan, session: &Session) -> Vec<PathBuf> {
        let for_msvc = if cfg!(windows) { session.env.path_list("INCLUDE") } else { Vec::new() };
        let given = plan.options.includes.iter().chain(&plan.options.system_includes);
        self.folders.iter().chain(given).cloned().chain(for_msvc).collect()
    }

    fn system_folders(&self) -> Vec<PathBuf> {
        let below =
            |root: &&Path| ["bin", "include", "targets", "llvm"].map(|name| root.join(name));
        let of_system = ["/usr/include", "/usr/lib", "/nix/store"].map(PathBuf::from);
        self.toolkit_roots.iter().flat_map(below).chain(of_system).collect()
    }
}

/// Adds what line markers and folder listings cannot show, for the names that are written out in
/// the user's files. One is a header outside every searched folder, such as `../config.h`, that
/// does not exist yet. The other is a header that `#pragma once` skipped as a copy of another.
fn add_named_places(inputs: &mut Inputs, plan: &ModulePlan, system: &[PathBuf]) -> Result<()> {
    let macros = plan.options.macros.directives();
    let mut all_names = BTreeSet::new();
    let mut places = BTreeSet::new();
    for file in &inputs.own {
        let bytes = files::read(file)?;
        files::check_encoding(file, &bytes)?;
        let text = format!("{macros}{}", String::from_utf8_lossy(&bytes));
        for name in preprocessor::possible_header_names(&text) {
            places.insert((folder_of(file).to_owned(), name.to_owned()));
            all_names.insert(name.to_owned());
        }
    }
    let is_own = |folder: &&PathBuf| !system.iter().any(|system| folder.starts_with(system));
    for folder in inputs.searched.iter().filter(is_own) {
        places.extend(all_names.iter().map(|name| (folder.clone(), name.clone())));
    }
    // A copy has the length of a file that was read.
    let lengths: BTreeSet<_> =
        inputs.files().filter_map(|path| path.metadata().ok()).map(|file| file.len()).collect();
    let may_be_a_copy = |file: &std::fs::Metadata| file.is_file() && lengths.contains(&file.len());
    for (folder, name) in places {
        let path = folder.join(&name);
        let path = path.strip_prefix(".").unwrap_or(&path);
        match path.metadata() {
            Ok(file) if may_be_a_copy(&file) && !inputs.system.contains(path) => {
                inputs.own.insert(path.to_owned());
            }
            Err(_) if is_beyond_listings(Path::new(&name)) => {
                inputs.absent.insert(path.to_owned());
            }
            _ => {}
        }
    }
    Ok(())
}

/// Listings go down from a folder, and pass over hidden names and Cargo's output.
fn is_beyond_listings(name: &Path) -> bool {
    name.components().any(|part| match part {
        Component::Normal(part) => part.as_encoded_bytes().starts_with(b".") || part == "target",
        Component::CurDir => false,
        _ => true,
    })
}
