//! The cache: each stage's results, stored under a digest of everything that they depend on.
//!
//! It is an optimisation only. An entry that is missing, damaged or cannot be written is
//! recomputed, and never fails a build.

mod inputs;
mod key;
mod store;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use inputs::Inputs;
pub(crate) use key::{Digest, Key};
pub(crate) use store::Store;

use crate::env::Env;
use crate::error::{Error, Result};
use crate::jobs::lock;
use inputs::Snapshot;

const DEFAULT_MAX_BYTES: u64 = 5 << 30;

/// How many different sets of headers are remembered for one source and command.
const INPUT_SETS: usize = 8;

/// Bytes with their digest, cheap to clone.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Blob {
    /// In JSON the digest stands for them, so a reader must put them back.
    #[serde(skip)]
    bytes: Arc<Vec<u8>>,
    pub digest: Digest,
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), bytes: Arc::new(bytes) }
    }
}

impl std::ops::Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A stage's result: facts, and the file that it made, if any.
#[derive(Clone, Debug)]
pub(crate) struct Entry<T> {
    pub facts: T,
    pub blob: Blob,
}

impl<T> Entry<T> {
    pub fn new(facts: T, bytes: impl Into<Vec<u8>>) -> Self {
        Self { facts, blob: bytes.into().into() }
    }
}

pub(crate) struct Cache {
    store: Store,
    max_bytes: u64,
    snapshot: Snapshot,
    in_progress: Mutex<HashMap<Digest, Arc<Mutex<()>>>>,
}

/// `500M`, `1.5 GiB` or a number of bytes.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let unit = ['K', 'M', 'G', 'T'].iter().position(|unit| text.ends_with(*unit));
    let number: f64 = text[..text.len() - usize::from(unit.is_some())].trim().parse().ok()?;
    (number >= 0.0).then(|| (number * 1024f64.powi(unit.map_or(0, |unit| unit as i32 + 1))) as u64)
}

/// `None` if it is switched off. It is always a folder of our own, named after the format's version.
pub(crate) fn shared_folder(env: &Env) -> Option<PathBuf> {
    let parent = match env.var_os("GPU_BUILD_CACHE_DIR") {
        Some(setting) if setting.eq_ignore_ascii_case("off") => None,
        Some(folder) => Some(PathBuf::from(folder)),
        None => env.user_cache(),
    };
    Some(parent?.join("cache-1"))
}

pub(crate) fn max_bytes(env: &Env) -> Result<u64> {
    let Some(text) = env.var("GPU_BUILD_CACHE_SIZE") else { return Ok(DEFAULT_MAX_BYTES) };
    let problem = "write a size such as `500M` or `20G`";
    parse_size(&text).ok_or_else(|| Error::setting(format!("GPU_BUILD_CACHE_SIZE={text}"), problem))
}

impl Cache {
    /// Switched off or out of reach, the shared cache gives way to one in the output folder, which
    /// still spares unchanged modules.
    pub fn open(env: &Env, out_dir: &Path) -> Result<Self> {
        let (shared, max_bytes) =
            (shared_folder(env).filter(|folder| Store::is_writable(folder)), max_bytes(env)?);
        let store = Store::new(shared.unwrap_or(out_dir.join("cache.d")));
        Ok(Self { store, max_bytes, snapshot: Snapshot::default(), in_progress: Mutex::default() })
    }

    pub fn trim(&self) {
        self.store.trim(self.max_bytes);
    }

    /// Threads that want the same result take turns, so that the second finds the first one's.
    fn turn(&self, key: Digest) -> Arc<Mutex<()>> {
        lock(&self.in_progress).entry(key).or_default().clone()
    }

    /// For a result that depends on its key alone.
    pub fn pure<T: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<Entry<T>>,
    ) -> Result<Entry<T>> {
        let key = key.digest();
        let turn = self.turn(key);
        let _turn = lock(&turn);
        if let Some(entry) = self.store.get(key) {
            return Ok(entry);
        }
        let entry = compute()?;
        self.store.put(key, &entry);
        Ok(entry)
    }

    /// For facts that this crate's own code derives from what is in the key.
    pub fn derived<T: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        Ok(self.pure(key.with_own_code(), || Ok(Entry::new(compute()?, [])))?.facts)
    }

    /// For a result that also depends on files which are known only once it has been computed.
    ///
    /// The key leads to the sets of files that earlier runs read. The key together with one
    /// set's present state leads to the result.
    pub fn tracked<T: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<(Entry<T>, Inputs)>,
    ) -> Result<(Entry<T>, Inputs)> {
        let key = key.digest();
        let turn = self.turn(key);
        let _turn = lock(&turn);
        let result_key = |inputs: &Inputs| {
            Some(Key::new("result").with(&key).with(&self.snapshot.state(inputs)?).digest())
        };
        let mut known: Vec<Inputs> =
            self.store.get(key).map(|entry| entry.facts).unwrap_or_default();
        for (index, inputs) in known.iter().enumerate() {
            if let Some(entry) = result_key(inputs).and_then(|key| self.store.get(key)) {
                return Ok((entry, known.swap_remove(index)));
            }
        }
        let started = SystemTime::now();
        let (entry, inputs) = compute()?;
        if let Some(result_key) = result_key(&inputs)
            && self.snapshot.unchanged_since(&inputs, started)
        {
            self.store.put(result_key, &entry);
            known.retain(|other| *other != inputs);
            known.insert(0, inputs.clone());
            known.truncate(INPUT_SETS);
            self.store.put(key, &Entry::new(known, []));
        }
        Ok((entry, inputs))
    }
}
