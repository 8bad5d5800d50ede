//! Keys: everything that a result depends on.

use std::path::Path;
use std::time::UNIX_EPOCH;

use model::codec::Encode;
use model::digest::Digest;

/// A sequence of values.
#[derive(Clone)]
pub struct Key(Vec<u8>);

impl Key {
    /// `kind` tells apart results that are made from the same values.
    pub fn new(kind: &str) -> Self {
        Self(Vec::new()).with(&kind)
    }

    pub fn with(mut self, value: &dyn Encode) -> Self {
        value.encode(&mut self.0);
        self
    }

    /// For a program or library, which is too large to hash on every build. Its real path, length
    /// and time stand for its content.
    pub fn with_stamp(self, path: &Path) -> Self {
        let stamp = path.metadata().ok().map(|file| {
            let modified =
                file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            (file.len(), modified.map(|time| time.as_nanos()))
        });
        self.with(&path.canonicalize().ok()).with(&stamp)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
