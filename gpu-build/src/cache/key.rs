//! Digests, and the keys that are built from them.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Digest(pub u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(u128::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:032x}", self.0))
    }
}

/// Everything that a result depends on, as a sequence of values.
#[derive(Clone)]
pub(crate) struct Key(Vec<u8>);

impl Key {
    pub fn new(stage: &str) -> Self {
        Self(Vec::new()).with(stage)
    }

    pub fn with(mut self, value: &(impl Serialize + fmt::Debug + ?Sized)) -> Self {
        // JSON refuses paths that are not Unicode; `Debug` spells out their bytes.
        let text = serde_json::to_vec(value).unwrap_or_else(|_| format!("{value:?}").into_bytes());
        self.0.extend_from_slice(&text);
        self.0.push(b'\n');
        self
    }

    /// For a program or library, which is too large to hash on every build.
    pub fn with_stamp(self, path: &Path) -> Self {
        let stamp = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        self.with(&path.canonicalize().ok()).with(&stamp)
    }

    /// For a result that this crate's code shapes.
    pub fn with_own_code(self) -> Self {
        self.with(env!("GPU_BUILD_FINGERPRINT"))
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
