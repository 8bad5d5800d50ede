//! Entries on disk. Each is one file, put in place by a rename, and checked when it is read:
//! a 16-byte checksum, the length of the facts as 8 bytes, the facts as JSON, then the blob.
//!
//! No lock is taken. Builds that race write the same bytes, and one that loses an entry to
//! another's clean-up computes it again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Blob, Digest, Entry, Key};
use crate::files;

pub(crate) struct Stored {
    pub path: PathBuf,
    pub bytes: u64,
    used: SystemTime,
}

pub(crate) struct Store {
    folder: PathBuf,
    has_grown: AtomicBool,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, has_grown: AtomicBool::new(false) }
    }

    pub fn is_writable(folder: &Path) -> bool {
        let tag = "Signature: 8a477f597d28d172789f06886806bc55\n# gpu-build's cache. It is safe to delete.\n";
        files::replace(&folder.join("CACHEDIR.TAG"), tag.as_bytes()).is_ok()
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.folder.join(key.to_string())
    }

    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<Entry<T>> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (sum, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (facts, blob) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let blob = Blob::from(blob.to_vec());
        if *sum != checksum(key, facts, &blob) {
            return None;
        }
        // Its time is that of its last use.
        let _ = fs::File::options()
            .append(true)
            .open(self.path(key))
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry { facts: serde_json::from_slice(facts).ok()?, blob })
    }

    pub fn put<T: Serialize>(&self, key: Digest, entry: &Entry<T>) {
        let Ok(facts) = serde_json::to_vec(&entry.facts) else { return };
        let (sum, length) =
            (checksum(key, &facts, &entry.blob), (facts.len() as u64).to_le_bytes());
        let _ = files::replace(&self.path(key), &[&sum[..], &length, &facts, &entry.blob].concat());
        self.has_grown.store(true, Ordering::Relaxed);
    }

    /// Removes the entries used longest ago until the rest fit.
    pub fn trim(&self, max_bytes: u64) {
        if !self.has_grown.load(Ordering::Relaxed) {
            return;
        }
        files::remove_abandoned(&self.folder);
        let (mut entries, mut total) = (self.entries(), 0);
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        for Stored { path, bytes, .. } in entries {
            total += bytes;
            if total > max_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Other files in the folder are not ours.
    pub fn entries(&self) -> Vec<Stored> {
        let mut entries = Vec::new();
        for file in self.folder.read_dir().into_iter().flatten().flatten() {
            let (name, Ok(facts)) =
                (file.file_name().to_string_lossy().into_owned(), file.metadata())
            else {
                continue;
            };
            let used = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            if name.len() == 32 && name.bytes().all(|b| b.is_ascii_hexdigit()) {
                entries.push(Stored { path: file.path(), bytes: facts.len(), used });
            }
        }
        entries
    }
}

fn checksum(key: Digest, facts: &[u8], blob: &Blob) -> [u8; 16] {
    Key::new("entry").with(&[key, Digest::of(facts), blob.digest]).digest().0.to_le_bytes()
}
