//! Where a new header could change a bundled module, worked out with no compiler at hand.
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

/// The names in a recipe. One in angle brackets is a system header's, which only the folders of the
/// search list could shadow.
pub(super) fn names_read(inputs: &Inputs, macros: &Macros, env: &Env) -> BTreeSet<String> {
    let searched = Vec::from_iter(inputs.searched.iter().cloned());
    let mut names = BTreeSet::new();
    for file in &inputs.own {
        let bytes = std::fs::read(file).unwrap_or_default();
        let text = format!("{}{}", macros.directives(), String::from_utf8_lossy(&bytes));
        for name in preprocessor::possible_header_names(&text) {
            if Path::new(name).is_relative() {
                names.insert(name.to_owned());
            }
        }
        names.extend(spellings(file, &searched, env));
    }
    for file in &inputs.system {
        for name in spellings(file, &searched, env) {
            names.insert(format!("<{name}>"));
        }
    }
    names
}

/// How an `#include` that found this file in one of these folders was spelt, even by a macro.
pub(super) fn spellings(file: &Path, folders: &[PathBuf], env: &Env) -> Vec<String> {
    let file = env.root.join(file);
    let below = folders.iter().filter_map(|folder| file.strip_prefix(env.root.join(folder)).ok());
    below.map(|name| name.to_string_lossy().replace('\\', "/")).collect()
}

/// The user's folders that were searched. The toolkit's and the system's differ between machines.
pub(super) fn folders_searched(
    inputs: &Inputs,
    toolkit: Option<&Path>,
    env: &Env,
) -> BTreeSet<PathBuf> {
    let mut folders = inputs.own_folders();
    for folder in &inputs.searched {
        let is_toolkit_s = toolkit.is_some_and(|root| env.root.join(folder).starts_with(root));
        if !is_toolkit_s && !inputs.system.iter().any(|file| file.starts_with(folder)) {
            folders.insert(folder.clone());
        }
    }
    folders
}

/// Each file that has one of the names in one of the folders. `searched` are those of the folders
/// that are on the search list.
pub(super) fn candidates(
    names: &BTreeSet<String>,
    folders: &[PathBuf],
    searched: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for name in names {
        let (name, folders) = match in_brackets(name) {
            Some(of_system) => (of_system, searched),
            None => (name.as_str(), folders),
        };
        found.extend(folders.iter().filter_map(|folder| file_in(folder, name)));
    }
    found
}

/// Each of the names that no `include` folder has, with the file that `CPATH` or its like gives it.
pub(super) fn found_through_variables<'a>(
    names: &'a BTreeSet<String>,
    includes: &[PathBuf],
    env: &Env,
) -> Vec<(&'a str, PathBuf)> {
    let mut folders = Vec::new();
    for variable in variables::HEADER_FOLDERS {
        folders.extend(env.path_list(variable));
    }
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

/// Clusters often put a toolkit's or the system's own headers on `CPATH`.
pub(super) fn is_system_folder(folder: &Path) -> bool {
    let is_toolkit_s =
        folder.ancestors().take(2).any(|folder| folder.join("cuda_runtime.h").is_file());
    is_toolkit_s || folder.starts_with("/usr/include") || folder.starts_with("/usr/lib")
}

fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| path.is_file())
}

fn in_brackets(name: &str) -> Option<&str> {
    name.strip_prefix('<')?.strip_suffix('>')
}
