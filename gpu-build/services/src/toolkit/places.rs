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
    let mut paths = crate::files::matches(folder, pattern);
    paths.sort_by_key(|path| {
        let text = path.to_string_lossy();
        let parts = text.split(|c: char| !c.is_ascii_digit());
        Reverse(Vec::<u64>::from_iter(parts.filter_map(|part| part.parse().ok())))
    });
    paths
}
