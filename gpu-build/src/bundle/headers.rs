//! Where a new header could change a bundled module, worked out with no compiler at hand.
//!
//! An export records the folders that the compiler searched and the names that it looked up. A file
//! of one of those names in one of those folders is a candidate.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cache::Inputs;
use crate::compile::reading::HEADER_VARIABLES;
use crate::env::Env;
use crate::formats::preprocessor;
use crate::plan::CompileOptions;

/// The names in a recipe. One in angle brackets is a system header's, which only the folders of the
/// search list could shadow.
pub(super) fn names_read(inputs: &Inputs, options: &CompileOptions, env: &Env) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in &inputs.own {
        let bytes = std::fs::read(file).unwrap_or_default();
        let text = format!("{}{}", options.macros.directives(), String::from_utf8_lossy(&bytes));
        let written = preprocessor::possible_header_names(&text).into_iter();
        names.extend(written.filter(|name| Path::new(name).is_relative()).map(str::to_owned));
        names.extend(spellings(file, &inputs.searched, env));
    }
    let system = inputs.system.iter().flat_map(|file| spellings(file, &inputs.searched, env));
    names.extend(system.map(|name| format!("<{name}>")));
    names
}

/// How an `#include` that found this file in one of these folders was spelt, even by a macro.
pub(super) fn spellings<'a>(
    file: &Path,
    folders: impl IntoIterator<Item = &'a PathBuf>,
    env: &Env,
) -> Vec<String> {
    let file = env.root.join(file);
    let below =
        folders.into_iter().filter_map(|folder| file.strip_prefix(env.root.join(folder)).ok());
    below.map(|name| name.to_string_lossy().replace('\\', "/")).collect()
}

/// The user's folders that were searched. The toolkit's and the system's differ between machines.
pub(super) fn folders_searched(inputs: &Inputs, toolkit: Option<&Path>, env: &Env) -> Vec<PathBuf> {
    let is_own = |folder: &&PathBuf| {
        let is_toolkit_s = toolkit.is_some_and(|root| env.root.join(folder).starts_with(root));
        !is_toolkit_s && !inputs.system.iter().any(|file| file.starts_with(folder))
    };
    let searched = inputs.searched.iter().filter(is_own).map(PathBuf::as_path);
    searched.chain(inputs.own_folders()).map(Path::to_owned).collect()
}

/// Each file that has one of the names in one of the folders. `searched` are those of the folders
/// that are on the search list.
pub(super) fn candidates(
    names: &BTreeSet<String>,
    folders: &[PathBuf],
    searched: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let places = names.iter().flat_map(|name| {
        let (name, folders) = in_brackets(name).map_or((&**name, folders), |name| (name, searched));
        folders.iter().map(move |folder| folder.join(name))
    });
    places.filter(|path| path.is_file()).collect()
}

/// Each of the names that no `include` folder has, with the file that `CPATH` or its like gives it.
pub(super) fn found_through_variables<'a>(
    names: &'a BTreeSet<String>,
    includes: &[PathBuf],
    env: &Env,
) -> Vec<(&'a str, PathBuf)> {
    let folders = HEADER_VARIABLES.into_iter().flat_map(|variable| env.path_list(variable));
    let folders: Vec<_> = folders.filter(|folder| !is_system_folder(folder)).collect();
    let names = names.iter().map(|name| in_brackets(name).unwrap_or(name));
    let found = names.filter(|_| !folders.is_empty()).filter_map(|name| {
        let in_folder = |folder: &PathBuf| Some(folder.join(name)).filter(|path| path.is_file());
        let found = folders.iter().find_map(in_folder)?;
        includes.iter().find_map(in_folder).is_none().then(|| (name, env.shorten(&found)))
    });
    found.collect()
}

/// Clusters often put a toolkit's or the system's own headers on `CPATH`.
pub(super) fn is_system_folder(folder: &Path) -> bool {
    let is_toolkit_s =
        folder.ancestors().take(2).any(|folder| folder.join("cuda_runtime.h").is_file());
    is_toolkit_s || folder.starts_with("/usr/include") || folder.starts_with("/usr/lib")
}

fn in_brackets(name: &str) -> Option<&str> {
    name.strip_prefix('<')?.strip_suffix('>')
}
