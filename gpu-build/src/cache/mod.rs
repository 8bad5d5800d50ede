//! The cache: each stage's results, stored under a digest of everything that they depend on.
//!
//! It is an optimisation only. An entry that is missing, damaged or cannot be written is
//! recomputed, and never fails a build.

mod inputs;
mod key;
mod snapshot;
mod store;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use inputs::{Inputs, Reading, folder_of};
pub(crate) use key::{Digest, Key};
pub(crate) use store::Store;

use crate::env::Env;
use crate::error::{Error, Result};
use crate::jobs::lock;
use snapshot::Snapshot;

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
        let snapshot = Snapshot::new(&env.root, out_dir);
        Ok(Self { store, max_bytes, snapshot, in_progress: Mutex::default() })
    }

    pub fn trim(&self) {
        self.store.trim(self.max_bytes);
    }

    /// Threads that want the same result take turns, so that the second finds the first one's.
    fn turn(&self, key: Digest) -> Arc<Mutex<()>> {
        lock(&self.in_progress).entry(key).or_default().clone()
    }

    /// With [`put`](Self::put), for a result that is not always worth keeping.
    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Option<Entry<T>> {
        self.store.get(key.digest())
    }

    pub fn put<T: Serialize>(&self, key: &Key, entry: &Entry<T>) {
        self.store.put(key.digest(), entry);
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
    /// The key leads to the inputs of earlier runs. If those files and the folders around them are
    /// as they were, the result is found with no process. Otherwise `reread` runs the preprocessor
    /// alone, and an earlier result still serves if the text and the files are the same.
    pub fn tracked<T: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        reread: impl FnOnce() -> Option<Reading>,
        compute: impl FnOnce() -> Result<(Entry<T>, Reading)>,
    ) -> Result<(Entry<T>, Inputs)> {
        let key = key.digest();
        let turn = self.turn(key);
        let _turn = lock(&turn);
        let mut known: Vec<Inputs> =
            self.store.get(key).map(|entry| entry.facts).unwrap_or_default();
        for (index, inputs) in known.iter().enumerate() {
            let result = self.shortcut_key(key, inputs).and_then(|key| self.store.get(key));
            if let Some(entry) = result.and_then(|result| self.store.get(result.facts)) {
                return Ok((entry, known.swap_remove(index)));
            }
        }
        let reading = if known.is_empty() { None } else { reread() };
        let earlier = reading
            .and_then(|reading| Some((self.store.get(self.result_key(key, &reading)?)?, reading)));
        let is_new = earlier.is_none();
        let (entry, reading) = earlier.map_or_else(compute, Ok)?;
        if let Some(result) = self.result_key(key, &reading) {
            if is_new {
                self.store.put(result, &entry);
            }
            let shortcut = self.shortcut_key(key, &reading.inputs);
            if let Some(shortcut) = shortcut.filter(|_| self.snapshot.has_folders_of(&reading)) {
                self.store.put(shortcut, &Entry::new(result, []));
            }
            known.retain(|other| *other != reading.inputs);
            known.insert(0, reading.inputs.clone());
            known.truncate(INPUT_SETS);
            self.store.put(key, &Entry::new(known, []));
        }
        Ok((entry, reading.inputs))
    }

    /// Where a tracked result is. `None` if it cannot be known what the compiler saw.
    fn result_key(&self, key: Digest, reading: &Reading) -> Option<Digest> {
        let contents = self.snapshot.contents(&reading.inputs)?;
        (reading.is_repeatable && self.snapshot.has_files_of(reading))
            .then(|| Key::new("result").with(&[key, contents, reading.text]).digest())
    }

    /// Where the key of the result is, for the present state of these inputs.
    fn shortcut_key(&self, key: Digest, inputs: &Inputs) -> Option<Digest> {
        let state = [key, self.snapshot.contents(inputs)?, self.snapshot.surroundings(inputs)?];
        Some(Key::new("shortcut").with(&state).digest())
    }
}
