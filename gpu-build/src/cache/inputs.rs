//! The files that a compiler read, and those that it would read if they appeared.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Digest, Key};
use crate::jobs::lock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inputs {
    /// The user's sources and headers.
    pub own: BTreeSet<PathBuf>,
    /// The headers of the toolkit and the system.
    pub system: BTreeSet<PathBuf>,
    /// The user's folders that the compiler searches, where a new header could shadow one above.
    pub searched: BTreeSet<PathBuf>,
    /// The names that the user's files ask about with `__has_include`.
    pub optional: BTreeSet<PathBuf>,
}

impl Inputs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.system)
    }
}

type Stamp = (u64, SystemTime);

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

/// The file system as this build first saw it. Each file is hashed, and each folder listed, once.
#[derive(Default)]
pub(super) struct Snapshot {
    files: Mutex<HashMap<OsString, Option<(Digest, Stamp)>>>,
    folders: Mutex<HashMap<OsString, Arc<HashSet<OsString>>>>,
}

impl Snapshot {
    fn file(&self, path: &Path) -> Option<(Digest, Stamp)> {
        if let Some(known) = lock(&self.files).get(path.as_os_str()) {
            return *known;
        }
        let found =
            stamp(path).and_then(|stamp| Some((Digest::of(&std::fs::read(path).ok()?), stamp)));
        *lock(&self.files).entry(path.into()).or_insert(found)
    }

    fn names_in(&self, folder: &Path) -> Arc<HashSet<OsString>> {
        let list = || {
            folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name())
                .collect()
        };
        lock(&self.folders).entry(folder.into()).or_insert_with(|| Arc::new(list())).clone()
    }

    /// A digest of the files' content and of every path that could stand in for one of them.
    /// `None` if a file is gone.
    pub fn state(&self, inputs: &Inputs) -> Option<Digest> {
        let mut contents = Vec::new();
        for path in inputs.files() {
            contents.extend_from_slice(path.as_os_str().as_encoded_bytes());
            contents.push(0);
            contents.extend_from_slice(&self.file(path)?.0.0.to_le_bytes());
        }
        // The compiler does not say how each `#include` was spelt, so every tail of a path counts.
        let mut spellings: HashMap<&std::ffi::OsStr, Vec<&Path>> = HashMap::new();
        for path in inputs.files().chain(&inputs.optional) {
            let mut parts = path.iter();
            while let (tail, Some(first)) = (parts.as_path(), parts.next()) {
                spellings.entry(first).or_default().push(tail);
            }
        }
        let mut shadows = BTreeSet::new();
        for folder in &inputs.searched {
            let names = self.names_in(folder);
            let names = names.iter().map(OsString::as_os_str).chain(["..".as_ref()]);
            let tails = names.filter_map(|name| spellings.get(name)).flatten();
            shadows.extend(tails.map(|tail| folder.join(tail)).filter(|path| path.is_file()));
        }
        Some(Key::new("inputs").with(&Digest::of(&contents)).with(&shadows).digest())
    }

    /// Whether the compiler that started then saw the same files as this snapshot.
    pub fn unchanged_since(&self, inputs: &Inputs, started: SystemTime) -> bool {
        let during = started..=SystemTime::now();
        inputs.files().all(|path| {
            let (seen, now) = (self.file(path).map(|(_, stamp)| stamp), stamp(path));
            seen == now && now.is_some_and(|(_, modified)| !during.contains(&modified))
        })
    }
}
