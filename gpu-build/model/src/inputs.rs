//! What a compiler read, and where a new file could make it read something else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::paths::folder_of;

#[derive(Clone, Default, PartialEq)]
pub struct Inputs {
    /// The user's sources and headers.
    pub own: BTreeSet<PathBuf>,
    /// The headers of the toolkit and the system, and the files of installed packages.
    pub system: BTreeSet<PathBuf>,
    /// The other files that a tool was seen to use: programs, data, and what a flag names.
    pub others: BTreeSet<PathBuf>,
    /// The folders in which any new file may count, such as the search path for headers.
    pub searched: BTreeSet<PathBuf>,
    /// The paths that a tool looked for and did not find, outside the system's folders.
    pub absent: BTreeSet<PathBuf>,
    /// The system's folders in which a tool looked for something that was not there. They stand
    /// for thousands of absent paths.
    pub probed: BTreeSet<PathBuf>,
    /// The variables that the user's own code read while it was compiled.
    pub variables: BTreeSet<String>,
}

crate::codec!(struct Inputs { own, system, others, searched, absent, probed, variables });

impl Inputs {
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.system)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources().chain(&self.others)
    }

    pub fn extend(&mut self, mut other: Self) {
        self.own.append(&mut other.own);
        self.system.append(&mut other.system);
        self.others.append(&mut other.others);
        self.searched.append(&mut other.searched);
        self.absent.append(&mut other.absent);
        self.probed.append(&mut other.probed);
        self.variables.append(&mut other.variables);
    }

    /// The folders of the user's files, where a quoted `#include` looks first.
    pub fn own_folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        folders.extend(self.own.iter().map(|file| folder_of(file).to_owned()));
        folders
    }
}
