//! The file system as this build first saw it. Each file is hashed, and each folder listed, once.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use model::digest::Digest;
use model::inputs::Inputs;

use super::{Key, Store};
use crate::{files, lock};

/// The digest of a larger file, such as a compiler, is remembered from one build to the next.
const LARGE_FILE_BYTES: u64 = 1 << 20;
/// File systems keep coarse times, so a second write within this long may not change a stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    len: u64,
    modified: SystemTime,
    /// Unlike `modified`, no program can set it.
    changed: SystemTime,
    inode: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let (changed, inode) = change_and_inode(&file)?;
        Some(Self { len: file.len(), modified: file.modified().ok()?, changed, inode })
    }

    fn key(self, path: &Path) -> Digest {
        let nanoseconds = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
        };
        let times = [nanoseconds(self.modified), nanoseconds(self.changed)];
        Key::new("large file").with(&path).with(&[self.len, self.inode]).with(&times).digest()
    }
}

#[cfg(unix)]
fn change_and_inode(file: &Metadata) -> Option<(SystemTime, u64)> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    Some((SystemTime::UNIX_EPOCH + since_epoch, file.ino()))
}

/// A copy keeps the time of the last write, and gets a new time of creation.
#[cfg(not(unix))]
fn change_and_inode(file: &Metadata) -> Option<(SystemTime, u64)> {
    Some((file.modified().ok()?.max(file.created().ok()?), 0))
}

/// The digest of a file's content or of a folder's names, with its stamp at that time.
type Seen = Option<(Digest, Stamp)>;
/// Each path has its own lock, so that one thread hashes it and the others wait.
type Memory = Mutex<HashMap<OsString, Arc<OnceLock<Seen>>>>;

pub(super) struct Snapshot {
    store: Arc<Store>,
    files: Memory,
    listings: Memory,
}

impl Snapshot {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, files: Mutex::default(), listings: Mutex::default() }
    }

    /// A digest of the files' paths and content. `None` if one is gone.
    pub fn contents<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) -> Option<Digest> {
        let mut contents = Vec::new();
        for path in files {
            contents.extend_from_slice(path.as_os_str().as_encoded_bytes());
            contents.push(0);
            contents.extend_from_slice(&self.digest_of(path)?.0.to_le_bytes());
        }
        Some(Digest::of(&contents))
    }

    /// A digest of all that the inputs name. `None` if a file is gone, or an absent one has appeared.
    pub fn state(&self, inputs: &Inputs) -> Option<Digest> {
        if inputs.absent.iter().any(|path| path.exists()) {
            return None;
        }
        let folders = inputs.searched.iter().chain(&inputs.probed);
        let listings: Vec<_> = folders.map(|folder| Some(self.listing(folder)?.0)).collect();
        Some(Digest::of_value(&(self.contents(inputs.files())?, listings)))
    }

    /// Whether a tool that started at this time read the files that this snapshot holds.
    pub fn has_files<'a>(
        &self,
        mut files: impl Iterator<Item = &'a PathBuf>,
        started: SystemTime,
    ) -> bool {
        files.all(|path| self.file(path).is_some_and(|seen| is_settled(path, Some(seen), started)))
    }

    /// As [`has_files`](Self::has_files), for all that the inputs name.
    pub fn has_inputs(&self, inputs: &Inputs, started: SystemTime) -> bool {
        let mut folders = inputs.searched.iter().chain(&inputs.probed);
        self.has_files(inputs.files(), started)
            && folders.all(|folder| is_settled(folder, self.listing(folder), started))
    }

    pub fn digest_of(&self, path: &Path) -> Option<Digest> {
        Some(self.file(path)?.0)
    }

    fn file(&self, path: &Path) -> Seen {
        remembered(&self.files, path, &|stamp| {
            let hash = || Digest::of_reader(File::open(path).ok()?).ok();
            if stamp.len < LARGE_FILE_BYTES {
                return hash();
            }
            if let Some(entry) = self.store.get(stamp.key(path)) {
                return Some(entry.facts);
            }
            let is_old = stamp.changed.elapsed().is_ok_and(|age| age > CLOCK_STEP);
            let digest = hash()?;
            if is_old && Stamp::of(path) == Some(stamp) {
                self.store.put_facts(stamp.key(path), &digest);
            }
            Some(digest)
        })
    }

    fn listing(&self, folder: &Path) -> Seen {
        remembered(&self.listings, folder, &|_| Some(files::listing(folder)))
    }
}

fn remembered(memory: &Memory, path: &Path, digest: &dyn Fn(Stamp) -> Option<Digest>) -> Seen {
    let slot = lock(memory).entry(path.into()).or_default().clone();
    *slot.get_or_init(|| {
        let stamp = Stamp::of(path)?;
        Some((digest(stamp)?, stamp))
    })
}

/// Whether the path is as it was seen, and was not written after the tool started.
fn is_settled(path: &Path, seen: Seen, started: SystemTime) -> bool {
    let seen = seen.map(|(_, stamp)| stamp);
    let during = started..=SystemTime::now();
    Stamp::of(path) == seen && seen.is_none_or(|seen| !during.contains(&seen.modified))
}
