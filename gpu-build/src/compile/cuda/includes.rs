//! Finds every header that a source may read, from its text, since NVRTC does not list them.
//!
//! Conditions are not evaluated and every folder that has a name counts, so the result is a
//! superset of what the compiler reads.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use super::std_headers;
use crate::jobs::lock;

#[derive(Default)]
pub(crate) struct Scan {
    pub files: Vec<PathBuf>,
    /// Every name that the user's files include, found or not.
    pub names: Vec<PathBuf>,
    /// A user's file that includes through a macro, which cannot be followed.
    pub computed_in: Option<PathBuf>,
}

/// The name in quotes or angle brackets that the text starts with.
fn header_name(text: &str) -> Option<String> {
    Some(text.strip_prefix(['"', '<'])?.lines().next()?.split(['"', '>']).next()?.to_owned())
}

/// The name in each `#include` and `__has_include`; `None` where a macro gives it.
fn names(text: &str) -> Vec<Option<String>> {
    let directives = text.match_indices("include").filter_map(|(at, word)| {
        let before = &text[..at];
        if before.ends_with("__has_") {
            let rest = text[at + word.len()..].trim_start().strip_prefix('(')?.trim_start();
            return header_name(rest).map(Some);
        }
        before.trim_end_matches([' ', '\t']).strip_suffix('#')?;
        let rest =
            text[at + word.len()..].trim_start_matches("_next").trim_start_matches([' ', '\t']);
        Some(header_name(rest))
    });
    directives.collect()
}

pub(crate) fn scan(source: &Path, own_folders: &[PathBuf], toolkit_folders: &[PathBuf]) -> Scan {
    type Names = Arc<Vec<Option<String>>>;
    /// The toolkit's headers are long, and the same for every module.
    static OF_TOOLKIT: LazyLock<Mutex<HashMap<PathBuf, Names>>> = LazyLock::new(Mutex::default);
    let read = |path: &Path| {
        Arc::new(names(&String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())))
    };
    let (mut scan, mut seen, mut tried, mut pending) =
        (Scan::default(), HashSet::new(), HashSet::new(), vec![source.to_owned()]);
    while let Some(file) = pending.pop() {
        let is_own = !toolkit_folders.iter().any(|folder| file.starts_with(folder));
        if !seen.insert(if is_own {
            file.canonicalize().unwrap_or(file.clone())
        } else {
            file.clone()
        }) {
            continue;
        }
        let included = if is_own {
            read(&file)
        } else {
            lock(&OF_TOOLKIT).entry(file.clone()).or_insert_with(|| read(&file)).clone()
        };
        if is_own && included.contains(&None) {
            scan.computed_in.get_or_insert(file.clone());
        }
        let mut wanted: Vec<_> = included.iter().flatten().cloned().collect();
        scan.names.extend(wanted.iter().filter(|_| is_own).map(PathBuf::from));
        while let Some(name) = wanted.pop() {
            let beside = file.with_file_name("").join(&name);
            if (is_own || !name.contains('/')) && beside.is_file() {
                pending.push(beside);
            }
            if tried.insert(name.clone()) {
                wanted
                    .extend(std_headers::text(&name).iter().flat_map(|text| names(text)).flatten());
                pending.extend(
                    own_folders
                        .iter()
                        .chain(toolkit_folders)
                        .map(|folder| folder.join(&name))
                        .filter(|path| path.is_file()),
                );
            }
        }
        scan.files.push(file);
    }
    scan
}
