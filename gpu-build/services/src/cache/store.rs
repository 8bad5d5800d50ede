//! Entries on disk. Each is one file, put in place by a rename, and checked when it is read. It has
//! a 16-byte checksum, the length of the facts in 8 bytes, the encoded facts, and then the blob.
//!
//! No lock is taken. Builds that race write the same bytes, and one that loses an entry to
//! another's clean-up computes it again.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use model::codec::{Decode, Encode};
use model::digest::{Blob, Digest};

use crate::files;

/// A step's result: facts, and the file that it made, if any.
pub struct Entry<T> {
    pub facts: T,
    pub blob: Blob,
}

impl<T> Entry<T> {
    pub fn new(facts: T, bytes: Vec<u8>) -> Self {
        Self { facts, blob: bytes.into() }
    }
}

/// An entry's file.
pub struct Stored {
    pub path: PathBuf,
    pub bytes: u64,
    used: SystemTime,
}

pub struct Store {
    folder: PathBuf,
    has_grown: AtomicBool,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, has_grown: AtomicBool::new(false) }
    }

    /// It finds out by writing the tag that tells backup programs to pass the folder over.
    pub(super) fn is_writable(folder: &Path) -> bool {
        let tag = "Signature: 8a477f597d28d172789f06886806bc55\n# gpu-build's cache. It is safe to delete.\n";
        files::replace(&folder.join("CACHEDIR.TAG"), tag.as_bytes()).is_ok()
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.folder.join(key.to_string())
    }

    pub(super) fn get<T: Decode>(&self, key: Digest) -> Option<Entry<T>> {
        let encoded = self.read(key)?;
        let mut rest = &encoded.facts[..];
        let facts = T::decode(&mut rest)?;
        rest.is_empty().then_some(Entry { facts, blob: encoded.blob })
    }

    fn read(&self, key: Digest) -> Option<Entry<Vec<u8>>> {
        let path = self.path(key);
        let bytes = fs::read(&path).ok()?;
        let mut rest = &bytes[..];
        let sum = Digest::decode(&mut rest)?;
        let length = u64::decode(&mut rest)?;
        let (facts, blob) = rest.split_at_checked(length.try_into().ok()?)?;
        let blob = Blob::from(blob.to_vec());
        if sum != checksum(key, facts, &blob) {
            return None;
        }
        // A file's time is that of its last use, by which `trim` chooses.
        let file = fs::File::options().append(true).open(path);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry { facts: facts.to_vec(), blob })
    }

    pub(super) fn put(&self, key: Digest, facts: &dyn Encode, blob: &Blob) {
        let mut encoded = Vec::new();
        facts.encode(&mut encoded);
        let mut bytes = Vec::new();
        checksum(key, &encoded, blob).encode(&mut bytes);
        (encoded.len() as u64).encode(&mut bytes);
        bytes.extend_from_slice(&encoded);
        bytes.extend_from_slice(blob);
        let _ = files::replace(&self.path(key), &bytes);
        self.has_grown.store(true, Ordering::Relaxed);
    }

    pub(super) fn put_facts(&self, key: Digest, facts: &dyn Encode) {
        self.put(key, facts, &Vec::new().into());
    }

    /// Removes the entries used longest ago until the rest fit.
    pub(super) fn trim(&self, max_bytes: u64) {
        if !self.has_grown.load(Ordering::Relaxed) {
            return;
        }
        files::remove_abandoned(&self.folder);
        let mut entries = self.entries();
        entries.sort_by_key(|entry| Reverse(entry.used));
        let mut total = 0;
        for Stored { path, bytes, .. } in entries {
            total += bytes;
            if total > max_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// A file that is not named like a digest is someone else's, and is left out.
    pub fn entries(&self) -> Vec<Stored> {
        let mut entries = Vec::new();
        for file in files::entries(&self.folder) {
            let name = file.file_name().into_encoded_bytes();
            let is_digest = name.len() == 32 && name.iter().all(u8::is_ascii_hexdigit);
            if is_digest && let Ok(facts) = file.metadata() {
                let used = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                entries.push(Stored { path: file.path(), bytes: facts.len(), used });
            }
        }
        entries
    }
}

/// It covers the key too, so that an entry under another's name is not taken for that one.
fn checksum(key: Digest, facts: &[u8], blob: &Blob) -> Digest {
    Digest::of_value(&[key, Digest::of(facts), blob.digest])
}
