//! What a compiler read, and where a new file could make it read something else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::paths::folder_of;

#[derive(Clone, Default, PartialEq)]
pub struct Inputs {
    /// The user's sources and headers.
    pub own: BTreeSet<PathBuf>,
    /// The headers of the toolkit and the system.
    pub system: BTreeSet<PathBuf>,
    /// The folders that the compiler searches for headers, whether or not they exist.
    pub searched: BTreeSet<PathBuf>,
    /// Paths that did not exist, and that a listing of those folders might not cover.
    pub absent: BTreeSet<PathBuf>,
}

crate::codec!(struct Inputs { own, system, searched, absent });

impl Inputs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.system)
    }

    pub fn extend(&mut self, mut other: Self) {
        self.own.append(&mut other.own);
        self.system.append(&mut other.system);
        self.searched.append(&mut other.searched);
        self.absent.append(&mut other.absent);
    }

    /// The folders of the user's files, where a quoted `#include` looks first.
    pub fn own_folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for file in &self.own {
            folders.insert(folder_of(file).to_owned());
        }
        folders
    }
}
