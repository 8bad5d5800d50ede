//! Entries on disk. Each is one file, put in place by a rename, and checked when it is read:
//! a 16-byte checksum, the length of the facts as 8 bytes, the facts as JSON, then the blob.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Blob, Digest, Entry, Key};
use crate::files;

pub(super) struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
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
        Some(Entry { facts: serde_json::from_slice(facts).ok()?, blob })
    }

    pub fn put<T: Serialize>(&self, key: Digest, entry: &Entry<T>) {
        let Ok(facts) = serde_json::to_vec(&entry.facts) else { return };
        let (sum, length) =
            (checksum(key, &facts, &entry.blob), (facts.len() as u64).to_le_bytes());
        let _ = files::replace(&self.path(key), &[&sum[..], &length, &facts, &entry.blob].concat());
    }
}

fn checksum(key: Digest, facts: &[u8], blob: &Blob) -> [u8; 16] {
    Key::new("entry").with(&[key, Digest::of(facts), blob.digest]).digest().0.to_le_bytes()
}
