//! The cache: each step's result, stored under a digest of everything that it depends on.
//!
//! It is an optimisation only. An entry that is missing, damaged or cannot be written is
//! recomputed, and never fails a build.

mod key;
mod place;
mod reading;
mod snapshot;
mod store;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use model::codec::{Decode, Encode};
use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;

use crate::env::Env;
use crate::lock;
use snapshot::Snapshot;

pub use key::Key;
pub use place::{max_bytes, shared_folder};
pub use reading::Reading;
pub use store::{Entry, Store};

/// How many different sets of headers are remembered for one source and command.
const INPUT_SETS: usize = 8;

pub struct Cache {
    store: Arc<Store>,
    max_bytes: u64,
    /// Differs between any two versions of gpu-build's own code.
    own_code: &'static str,
    snapshot: Arc<Snapshot>,
    in_progress: Arc<Mutex<HashMap<Digest, Arc<Mutex<()>>>>>,
    hidden: Mutex<Hidden>,
}

/// The user's files that a step read although its key does not name them, as for `.incbin`. Every
/// result that is stored afterwards may be made from that step's, so it holds only while they stay.
#[derive(Default)]
struct Hidden {
    inputs: Inputs,
    /// One of them changed during the build, so nothing more is stored.
    is_unsettled: bool,
}

/// What an entry depends on beyond its key, with the digest of its state. Most have nothing.
type Condition = Option<(Inputs, Digest)>;

impl Cache {
    /// If the shared cache is switched off or out of reach, one in the output folder takes its
    /// place, and still spares unchanged modules.
    pub fn open(own_code: &'static str, env: &Env, out_dir: &Path) -> Result<Self> {
        let shared = shared_folder(env).filter(|folder| Store::is_writable(folder));
        let store = Arc::new(Store::new(shared.unwrap_or(out_dir.join("cache.d"))));
        Ok(Self {
            max_bytes: max_bytes(env)?,
            own_code,
            snapshot: Arc::new(Snapshot::new(store.clone())),
            store,
            in_progress: Arc::default(),
            hidden: Mutex::default(),
        })
    }

    /// The same cache for one module or library, whose hidden inputs concern no other.
    pub fn for_one_owner(&self) -> Self {
        Self {
            store: self.store.clone(),
            snapshot: self.snapshot.clone(),
            in_progress: self.in_progress.clone(),
            hidden: Mutex::default(),
            ..*self
        }
    }

    /// Notes what a tool that started at this time used, beyond what its key stands for.
    pub fn add_hidden_inputs(&self, inputs: Inputs, started: SystemTime) {
        let is_settled = self.snapshot.has_inputs(&inputs, started);
        let mut hidden = lock(&self.hidden);
        hidden.is_unsettled |= !is_settled;
        hidden.inputs.extend(inputs);
    }

    /// Returns the hidden inputs of every result that was made or found so far.
    pub fn hidden_inputs(&self) -> Inputs {
        lock(&self.hidden).inputs.clone()
    }

    /// The digest of a whole file, such as a compiler. `None` if it cannot be read.
    pub fn digest_of(&self, path: &Path) -> Option<Digest> {
        self.snapshot.digest_of(path)
    }

    /// A digest of all that the inputs name. `None` if a file is gone, or an absent one has appeared.
    pub fn state_of(&self, inputs: &Inputs) -> Option<Digest> {
        self.snapshot.state(inputs)
    }

    /// Whether [`state_of`](Self::state_of) gives what a tool that started at this time saw.
    pub fn is_settled(&self, inputs: &Inputs, started: SystemTime) -> bool {
        self.snapshot.has_inputs(inputs, started)
    }

    pub fn trim(&self) {
        self.store.trim(self.max_bytes);
    }

    /// Adds gpu-build's own code to the key of a result that this code shapes. A result that only a
    /// compiler shapes does without, and so outlives an upgrade.
    pub fn with_own_code(&self, key: Key) -> Key {
        key.with(&self.own_code)
    }

    /// With [`put`](Self::put), for a result that is not always worth keeping.
    pub fn get<T: Decode>(&self, key: &Key) -> Option<T> {
        Some(self.store.get(key.digest())?.facts)
    }

    /// An entry of [`pure`](Self::pure), by the digest of its key.
    pub fn entry<T: Decode>(&self, key: Digest) -> Option<Entry<T>> {
        let Entry { facts: (condition, facts), blob } = self.store.get::<(Condition, T)>(key)?;
        if let Some((inputs, state)) = condition {
            if self.snapshot.state(&inputs) != Some(state) {
                return None;
            }
            lock(&self.hidden).inputs.extend(inputs);
        }
        Some(Entry { facts, blob })
    }

    fn put_entry<T: Encode>(&self, key: Digest, entry: &Entry<T>) {
        let hidden = lock(&self.hidden);
        if hidden.is_unsettled {
            return;
        }
        let mut condition: Condition = None;
        if hidden.inputs != Inputs::default() {
            let Some(state) = self.snapshot.state(&hidden.inputs) else { return };
            condition = Some((hidden.inputs.clone(), state));
        }
        drop(hidden);
        self.store.put(key, &(condition, &entry.facts), &entry.blob);
    }

    pub fn put(&self, key: &Key, facts: &dyn Encode) {
        self.store.put_facts(key.digest(), facts);
    }

    /// For a result that depends on its key alone.
    pub fn pure<T: Encode + Decode>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<Entry<T>>,
    ) -> Result<Entry<T>> {
        self.checked(key, || Ok((compute()?, true)))
    }

    /// As [`pure`](Self::pure), where `compute` also says whether its result is the key's.
    pub fn checked<T: Encode + Decode>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<(Entry<T>, bool)>,
    ) -> Result<Entry<T>> {
        let key = key.digest();
        let turn = self.turn(key);
        let _turn = lock(&turn);
        if let Some(entry) = self.entry(key) {
            return Ok(entry);
        }
        let (entry, is_of_key) = compute()?;
        if is_of_key {
            self.put_entry(key, &entry);
        }
        Ok(entry)
    }

    /// For facts that gpu-build's own code derives from what is in the key. Other modules share them,
    /// so they are stored without this one's hidden inputs.
    pub fn derived<T: Encode + Decode>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = self.with_own_code(key);
        let turn = self.turn(key.digest());
        let _turn = lock(&turn);
        self.get(&key).map_or_else(|| compute().inspect(|facts| self.put(&key, facts)), Ok)
    }

    /// For a result that also depends on files which are known only once it has been computed.
    ///
    /// The key leads to the inputs of earlier runs. If those are known to be complete, and are as
    /// they were, the result is found with no process. Otherwise `reread` runs the preprocessor
    /// alone, and an earlier result still serves if the text and the files are the same.
    pub fn tracked<T: Encode + Decode>(
        &self,
        key: Key,
        reread: &dyn Fn() -> Option<Reading>,
        compute: &dyn Fn() -> Result<(Entry<T>, Reading)>,
    ) -> Result<(Entry<T>, Inputs)> {
        let key = key.digest();
        let turn = self.turn(key);
        let _turn = lock(&turn);
        // The inputs of earlier runs, the latest first.
        let known: Vec<Inputs> = self.store.get(key).map(|entry| entry.facts).unwrap_or_default();
        for inputs in &known {
            let result = self.shortcut_key(key, inputs).and_then(|at| self.store.get(at));
            if let Some(entry) = result.and_then(|result| self.entry(result.facts)) {
                return Ok((entry, inputs.clone()));
            }
        }
        if !known.is_empty()
            && let Some(reading) = reread()
            && let Some(result) = self.result_key(key, &reading)
            && let Some(entry) = self.entry(result)
        {
            self.remember(key, known, &reading, result);
            return Ok((entry, reading.inputs));
        }
        let (entry, reading) = compute()?;
        if let Some(result) = self.result_key(key, &reading) {
            self.put_entry(result, &entry);
            self.remember(key, known, &reading, result);
        }
        Ok((entry, reading.inputs))
    }

    /// Threads that want the same result take turns, so that the second finds the first one's.
    fn turn(&self, key: Digest) -> Arc<Mutex<()>> {
        lock(&self.in_progress).entry(key).or_default().clone()
    }

    /// Lets the next build find the result without a process.
    fn remember(&self, key: Digest, mut known: Vec<Inputs>, reading: &Reading, result: Digest) {
        if reading.is_complete
            && let Some(shortcut) = self.shortcut_key(key, &reading.inputs)
            && self.snapshot.has_inputs(&reading.inputs, reading.started)
        {
            self.store.put_facts(shortcut, &result);
        }
        known.retain(|other| *other != reading.inputs);
        known.insert(0, reading.inputs.clone());
        known.truncate(INPUT_SETS);
        self.store.put_facts(key, &known);
    }

    /// Where a tracked result is. `None` if it cannot be known what the compiler saw.
    fn result_key(&self, key: Digest, reading: &Reading) -> Option<Digest> {
        let Reading { inputs, started, .. } = reading;
        let contents = self.snapshot.contents(inputs.sources())?;
        let is_known = reading.is_repeatable && self.snapshot.has_files(inputs.sources(), *started);
        is_known.then(|| Key::new("result").with(&[key, contents, reading.text]).digest())
    }

    /// Where the key of the result is, for the present state of these inputs.
    fn shortcut_key(&self, key: Digest, inputs: &Inputs) -> Option<Digest> {
        Some(Key::new("shortcut").with(&[key, self.snapshot.state(inputs)?]).digest())
    }
}
