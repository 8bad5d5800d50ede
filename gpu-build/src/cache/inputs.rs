//! What a compiler read, and where a new file could make it read something else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Digest, Key};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// The user's sources and headers.
    pub own: BTreeSet<PathBuf>,
    /// The headers of the toolkit and the system.
    pub system: BTreeSet<PathBuf>,
    /// The folders that the compiler searches for headers, whether or not they exist.
    pub searched: BTreeSet<PathBuf>,
    /// Paths that did not exist, and that a listing of those folders might not cover.
    pub absent: BTreeSet<PathBuf>,
}

impl Inputs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.system)
    }

    pub fn extend(&mut self, other: Self) {
        self.own.extend(other.own);
        self.system.extend(other.system);
        self.searched.extend(other.searched);
        self.absent.extend(other.absent);
    }

    /// The folders of the user's files, where a quoted `#include` looks first.
    pub fn own_folders(&self) -> BTreeSet<&Path> {
        self.own.iter().map(|file| folder_of(file)).collect()
    }
}

/// The folder that holds a path, which for a bare name is `.`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// One run of a preprocessor.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub inputs: Inputs,
    /// Of the text that came out.
    pub text: Digest,
    pub started: SystemTime,
    /// Whether the same inputs are known to give the same text. `__TIME__` makes that untrue.
    pub is_repeatable: bool,
}

impl Reading {
    /// For a result that is made from both.
    pub fn and(mut self, other: Self) -> Self {
        self.inputs.extend(other.inputs);
        Self {
            inputs: self.inputs,
            text: Key::new("texts").with(&[self.text, other.text]).digest(),
            started: self.started.min(other.started),
            is_repeatable: self.is_repeatable && other.is_repeatable,
        }
    }
}
