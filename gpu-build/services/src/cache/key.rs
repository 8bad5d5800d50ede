//! Keys: everything that a result depends on.

use model::codec::Encode;
use model::digest::Digest;

/// Raise it when entries are laid out in another way, since releases share the folder.
const LAYOUT: u32 = 2;

/// A sequence of values.
#[derive(Clone)]
pub struct Key(Vec<u8>);

impl Key {
    /// `kind` tells apart results that are made from the same values.
    pub fn new(kind: &str) -> Self {
        Self(Vec::new()).with(&LAYOUT).with(&kind)
    }

    pub fn with(mut self, value: &dyn Encode) -> Self {
        value.encode(&mut self.0);
        self
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
