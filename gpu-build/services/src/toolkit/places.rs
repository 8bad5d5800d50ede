//! Helps to look for a tool's files among the places where installers put them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use model::error::{self, Result};

/// The first of the places that has `what`. The error lists them all.
pub(super) fn first(
    what: &str,
    places: Vec<PathBuf>,
    is_there: fn(&Path) -> bool,
    cure: &str,
) -> Result<PathBuf> {
    if let Some(place) = places.iter().find(|place| is_there(place)) {
        return Ok(place.clone());
    }
    let mut tried: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
    tried.dedup();
    Err(error::not_found(what, tried, cure))
}

/// The matches below a folder, ordered by the numbers in their paths: `cuda-12.10` before `cuda-12.9`.
pub fn newest_first(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let Ok(matches) = glob::glob(&pattern) else { return Vec::new() };
    let mut paths: Vec<_> = matches.filter_map(Result::ok).collect();
    paths.sort_by_key(|path| Reverse(numbers_in(path)));
    paths
}

fn numbers_in(path: &Path) -> Vec<u64> {
    let text = path.to_string_lossy();
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
