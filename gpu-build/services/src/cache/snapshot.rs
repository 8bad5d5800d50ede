//! The file system as this build first saw it. Each file is hashed, and each folder listed, once.
//!
//! No compiler reports the headers that it looked for and did not find, as `__has_include` does. So
//! every name in and below the folders that it searches counts. A new name there costs a run of the
//! preprocessor, whose output then shows whether anything changed.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use model::digest::Digest;
use model::inputs::Inputs;

use super::Reading;
use crate::{files, lock};

/// A crate's root may also hold a data set or a Python environment. The nearest folders come first.
const MAX_FOLDERS_PER_TREE: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    len: u64,
    modified: SystemTime,
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some(Stamp { len: file.len(), modified: file.modified().ok()? })
}

/// One folder's entries.
struct Listing {
    /// Of their names, and of what its links point at.
    digest: Digest,
    subfolders: Vec<PathBuf>,
    linked_folders: Vec<PathBuf>,
    stamp: Option<Stamp>,
    /// Build output and caches say so with a tag file.
    is_tagged: bool,
}

/// A folder with those below it.
struct Tree {
    digest: Digest,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

pub(super) struct Snapshot {
    root: PathBuf,
    /// The build's own output, which changes while it runs.
    output: PathBuf,
    files: Mutex<HashMap<OsString, Option<(Digest, Stamp)>>>,
    listings: Mutex<HashMap<OsString, Arc<Listing>>>,
    trees: Mutex<HashMap<OsString, Arc<Tree>>>,
}

impl Snapshot {
    pub fn new(root: &Path, output: &Path) -> Self {
        Self {
            root: root.to_owned(),
            output: output.to_owned(),
            files: Mutex::default(),
            listings: Mutex::default(),
            trees: Mutex::default(),
        }
    }

    /// A digest of the files' content. `None` if one is gone.
    pub fn contents(&self, inputs: &Inputs) -> Option<Digest> {
        let mut contents = Vec::new();
        for path in inputs.files() {
            let (digest, _) = self.file(path)?;
            contents.extend_from_slice(path.as_os_str().as_encoded_bytes());
            contents.push(0);
            contents.extend_from_slice(&digest.0.to_le_bytes());
        }
        Some(Digest::of(&contents))
    }

    /// A digest of which other files there are to be found. `None` if an absent one has appeared.
    pub fn surroundings(&self, inputs: &Inputs) -> Option<Digest> {
        if inputs.absent.iter().any(|path| path.exists()) {
            return None;
        }
        let trees: Vec<_> = self.trees_of(inputs).iter().map(|tree| tree.digest).collect();
        Some(Digest::of_value(&trees))
    }

    /// Whether the compiler read the files that this snapshot holds.
    pub fn has_files_of(&self, reading: &Reading) -> bool {
        reading.inputs.files().all(|path| {
            let seen = self.file(path).map(|(_, stamp)| stamp);
            seen.is_some() && is_settled(path, seen, reading.started)
        })
    }

    /// Whether the compiler searched the folders that this snapshot holds.
    pub fn has_folders_of(&self, reading: &Reading) -> bool {
        self.trees_of(&reading.inputs).iter().all(|tree| {
            tree.stamps.iter().all(|(path, seen)| is_settled(path, *seen, reading.started))
        })
    }

    fn file(&self, path: &Path) -> Option<(Digest, Stamp)> {
        if let Some(known) = lock(&self.files).get(path.as_os_str()) {
            return *known;
        }
        let found =
            stamp(path).and_then(|stamp| Some((Digest::of(&std::fs::read(path).ok()?), stamp)));
        *lock(&self.files).entry(path.into()).or_insert(found)
    }

    fn trees_of(&self, inputs: &Inputs) -> Vec<Arc<Tree>> {
        let mut trees = Vec::new();
        for folder in inputs.searched.iter().chain(&inputs.own_folders()) {
            let walk = || Arc::new(self.walk(folder));
            trees.push(lock(&self.trees).entry(folder.into()).or_insert_with(walk).clone());
        }
        trees
    }

    fn walk(&self, top: &Path) -> Tree {
        // gcc names a system header by its real path, which changes when a link to its folder does.
        let real = top.canonicalize().unwrap_or_default();
        let place = real.strip_prefix(&self.root).unwrap_or(&real);
        let mut digests = place.as_os_str().as_encoded_bytes().to_vec();
        let mut stamps = Vec::new();
        let mut followed = HashSet::new();
        let mut queue = VecDeque::from([top.to_owned()]);
        while let Some(folder) = queue.pop_front().filter(|_| stamps.len() < MAX_FOLDERS_PER_TREE) {
            let listing = self.listing(&folder);
            if listing.is_tagged && folder != top {
                continue;
            }
            digests.extend_from_slice(&listing.digest.0.to_le_bytes());
            queue.extend(listing.subfolders.iter().cloned());
            for link in &listing.linked_folders {
                let target = link.canonicalize().unwrap_or_default();
                if !real.starts_with(&target) && followed.insert(target) {
                    queue.push_back(link.clone());
                }
            }
            stamps.push((folder, listing.stamp));
        }
        Tree { digest: Digest::of(&digests), stamps }
    }

    fn listing(&self, folder: &Path) -> Arc<Listing> {
        let list = || Arc::new(self.list(folder));
        lock(&self.listings).entry(folder.into()).or_insert_with(list).clone()
    }

    fn list(&self, folder: &Path) -> Listing {
        let stamp = stamp(folder);
        let mut names = Vec::new();
        let mut subfolders = Vec::new();
        let mut linked_folders = Vec::new();
        for entry in files::entries(folder) {
            let mut name = entry.file_name().into_encoded_bytes();
            // Editors and version control keep their files under such names.
            if name[0] == b'.' {
                continue;
            }
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_symlink() {
                let link = entry.path();
                name.push(b'/');
                name.extend(
                    link.read_link().unwrap_or_default().into_os_string().into_encoded_bytes(),
                );
                linked_folders.extend(link.is_dir().then_some(link));
            } else if kind.is_dir() {
                let subfolder = entry.path();
                if self.output.ends_with(entry.file_name())
                    && self.root.join(&subfolder) == self.output
                {
                    continue;
                }
                subfolders.push(subfolder);
            }
            names.push(name);
        }
        names.sort_unstable();
        subfolders.sort();
        linked_folders.sort();
        let is_tagged = names.binary_search(&b"CACHEDIR.TAG".to_vec()).is_ok();
        Listing {
            digest: Digest::of(&names.join(&0)),
            subfolders,
            linked_folders,
            stamp,
            is_tagged,
        }
    }
}

/// Whether the path is as it was seen, and was not written after the compiler started.
fn is_settled(path: &Path, seen: Option<Stamp>, started: SystemTime) -> bool {
    let during = started..=SystemTime::now();
    stamp(path) == seen && seen.is_none_or(|seen| !during.contains(&seen.modified))
}
