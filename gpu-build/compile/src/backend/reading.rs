//! Makes the cache's record of one run of a preprocessor, from what it wrote.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use formats::preprocessor;
use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use model::macros::Macros;
use model::options::CompileOptions;
use model::paths::folder_of;
use services::cache::Reading;
use services::env::Env;
use services::files;
use services::scratch::Scratch;

use crate::unit::Unit;

/// What stands for a job's scratch folder in line markers, since its name differs on every run.
const SCRATCH_NAME: &str = "gpu-build";

/// A preprocessor's output, with the same name for its scratch folder on every run.
pub(crate) fn without_scratch(text: &[u8], scratch: &Scratch) -> Vec<u8> {
    let folder = scratch.path().to_string_lossy().replace('\\', "\\\\");
    formats::replace(text, &folder, SCRATCH_NAME)
}

pub(crate) struct Run<'a> {
    pub started: SystemTime,
    /// The output, with its line markers.
    pub text: &'a [u8],
    /// The folders that it said it searches.
    pub folders: &'a [PathBuf],
    /// The installs whose headers are not the user's.
    pub toolkit_roots: &'a [&'a Path],
}

impl Run<'_> {
    pub fn record(&self, unit: Unit, env: &Env) -> Result<Reading> {
        let text = String::from_utf8_lossy(self.text);
        let entered = preprocessor::files_entered(&text);
        // A name that is not Unicode cannot be found again.
        let are_all_known = !entered.is_empty()
            && !entered.iter().any(|path| path.to_string_lossy().contains('\u{fffd}'));

        let mut inputs = Inputs::default();
        for folder in self.search_list(unit.options, env) {
            inputs.searched.insert(env.shorten(&folder));
        }
        inputs.own.insert(unit.source.path.clone());
        let system_folders = self.system_folders();
        // A marker may also have a name that `#line` gave, or one such as `<built-in>`.
        for path in entered.into_iter().filter(|path| path.is_file()) {
            let is_system = system_folders.iter().any(|folder| path.starts_with(folder));
            if is_system && path != unit.source.path {
                inputs.system.insert(path);
            } else {
                inputs.own.insert(env.shorten(&path));
            }
        }
        add_named_places(&mut inputs, &unit.options.macros, &system_folders)?;
        inputs.own.extend(unit.options.options_files.iter().filter(|path| path.is_file()).cloned());
        Ok(Reading {
            inputs,
            text: Digest::of(self.text),
            started: self.started,
            is_repeatable: are_all_known && !preprocessor::tells_the_time(&text),
        })
    }

    /// MSVC prints no list, so the folders that it was given count too.
    fn search_list(&self, options: &CompileOptions, env: &Env) -> Vec<PathBuf> {
        let mut folders = [self.folders, &options.includes, &options.system_includes].concat();
        if cfg!(windows) {
            folders.extend(env.path_list("INCLUDE"));
        }
        folders
    }

    /// The folders below which a header is not the user's.
    fn system_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec!["/usr/include".into(), "/usr/lib".into(), "/nix/store".into()];
        for root in self.toolkit_roots {
            for name in ["bin", "include", "targets", "llvm"] {
                folders.push(root.join(name));
            }
        }
        folders
    }
}

/// Adds what line markers and folder listings cannot show, for the names that are written out in
/// the user's files. One is a header outside every searched folder, such as `../config.h`, that
/// does not exist yet. The other is a header that `#pragma once` skipped as a copy of another.
fn add_named_places(inputs: &mut Inputs, macros: &Macros, system: &[PathBuf]) -> Result<()> {
    // A copy has the length of a file that was read.
    let lengths: Vec<_> =
        inputs.files().filter_map(|path| Some(path.metadata().ok()?.len())).collect();
    for (name, path) in named_places(inputs, macros, system)? {
        let path = path.strip_prefix(".").unwrap_or(&path);
        match path.metadata() {
            Ok(file) => {
                let may_be_a_copy = file.is_file() && lengths.contains(&file.len());
                if may_be_a_copy && !inputs.system.contains(path) {
                    inputs.own.insert(path.to_owned());
                }
            }
            Err(_) if is_beyond_listings(Path::new(&name)) => {
                inputs.absent.insert(path.to_owned());
            }
            Err(_) => {}
        }
    }
    Ok(())
}

/// Each name that is written in one of the user's files, with each path where it would be looked for.
fn named_places(
    inputs: &Inputs,
    macros: &Macros,
    system: &[PathBuf],
) -> Result<Vec<(String, PathBuf)>> {
    let macros = macros.directives();
    let mut all_names = BTreeSet::new();
    let mut places = Vec::new();
    for file in &inputs.own {
        let bytes = files::read(file)?;
        files::check_encoding(file, &bytes)?;
        let text = format!("{macros}{}", String::from_utf8_lossy(&bytes));
        for name in preprocessor::possible_header_names(&text) {
            places.push((name.to_owned(), folder_of(file).join(name)));
            all_names.insert(name.to_owned());
        }
    }
    for folder in &inputs.searched {
        if system.iter().any(|system| folder.starts_with(system)) {
            continue;
        }
        for name in &all_names {
            places.push((name.clone(), folder.join(name)));
        }
    }
    Ok(places)
}

/// Listings go down from a folder, and pass over hidden names and Cargo's output.
fn is_beyond_listings(name: &Path) -> bool {
    name.components().any(|part| match part {
        Component::Normal(part) => part.as_encoded_bytes().starts_with(b".") || part == "target",
        Component::CurDir => false,
        _ => true,
    })
}
