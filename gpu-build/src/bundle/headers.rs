//! Finds new headers that could change a bundled module, without running a compiler.
//!
//! An export records the folders that the compiler searched and the names that it looked up. A file
//! of one of those names in one of those folders is a candidate.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use formats::preprocessor;
use model::inputs::Inputs;
use model::macros::Macros;
use services::env::Env;
use services::toolkit::variables;

/// Collects the header names for a recipe. A system header's name is in angle brackets: only a folder
/// on the include path can shadow it.
pub(super) fn names_read(inputs: &Inputs, macros: &Macros, env: &Env) -> BTreeSet<String> {
    let searched = Vec::from_iter(inputs.searched.iter().cloned());
    let mut names = BTreeSet::new();
    for file in &inputs.own {
        let bytes = std::fs::read(file).unwrap_or_default();
        let text = format!("{}{}", macros.directives(), String::from_utf8_lossy(&bytes));
        let mentioned = preprocessor::possible_header_names(&text).into_iter();
        names.extend(mentioned.filter(|name| Path::new(name).is_relative()).map(str::to_owned));
        names.extend(include_names(file, &searched, env));
    }
    for file in &inputs.system {
        names.extend(include_names(file, &searched, env).iter().map(|name| format!("<{name}>")));
    }
    names
}

/// Returns the names by which an `#include` could find this file in these folders. This also covers
/// a name that a macro made.
pub(super) fn include_names(file: &Path, folders: &[PathBuf], env: &Env) -> Vec<String> {
    let file = env.root.join(file);
    let below = folders.iter().filter_map(|folder| file.strip_prefix(env.root.join(folder)).ok());
    below.map(|name| name.to_string_lossy().replace('\\', "/")).collect()
}

/// Lists the user's folders that were searched. Toolkit and system folders differ between machines.
pub(super) fn folders_searched(
    inputs: &Inputs,
    toolkit: Option<&Path>,
    env: &Env,
) -> BTreeSet<PathBuf> {
    let mut folders = inputs.own_folders();
    for folder in &inputs.searched {
        let is_in_toolkit = toolkit.is_some_and(|root| env.root.join(folder).starts_with(root));
        if !is_in_toolkit && !inputs.system.iter().any(|file| file.starts_with(folder)) {
            folders.insert(folder.clone());
        }
    }
    folders
}

/// Finds each file that has one of the names in one of the folders. System headers are looked up only
/// in `searched`, the folders on the include path.
pub(super) fn candidates(
    names: &BTreeSet<String>,
    folders: &[PathBuf],
    searched: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for name in names {
        let (name, folders) = match in_brackets(name) {
            Some(system_name) => (system_name, searched),
            None => (name.as_str(), folders),
        };
        found.extend(folders.iter().filter_map(|folder| file_in(folder, name)));
    }
    found
}

/// Looks up the names in `CPATH` and similar variables, except names that an `include` folder has.
pub(super) fn find_in_cpath<'a>(
    names: &'a BTreeSet<String>,
    includes: &[PathBuf],
    env: &Env,
) -> Vec<(&'a str, PathBuf)> {
    let mut folders = variables::HEADER_FOLDERS.map(|name| env.path_list(name)).concat();
    folders.retain(|folder| !is_system_folder(folder));
    let mut found = Vec::new();
    for name in names {
        let name = in_brackets(name).unwrap_or(name);
        if let Some(path) = folders.iter().find_map(|folder| file_in(folder, name))
            && includes.iter().all(|folder| file_in(folder, name).is_none())
        {
            found.push((name, env.shorten(&path)));
        }
    }
    found
}

/// Checks whether a folder holds toolkit or system headers. Clusters often put these on `CPATH`.
pub(super) fn is_system_folder(folder: &Path) -> bool {
    let is_in_toolkit =
        folder.ancestors().take(2).any(|folder| folder.join("cuda_runtime.h").is_file());
    is_in_toolkit || folder.starts_with("/usr/include") || folder.starts_with("/usr/lib")
}

fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| path.is_file())
}

fn in_brackets(name: &str) -> Option<&str> {
    name.strip_prefix('<')?.strip_suffix('>')
}
