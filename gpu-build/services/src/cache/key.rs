//! Keys: everything that a result depends on.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use model::codec::Encode;
use model::digest::Digest;

const END_BYTES: u64 = 64 << 10;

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

    /// For a program or library, which is too large to hash on every build. Its length and its two
    /// ends stand for its content, wherever it is: they have its build ID and its tables of sections.
    pub fn with_program(self, path: &Path) -> Self {
        self.with(&ends_of(path).ok())
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

fn ends_of(path: &Path) -> io::Result<(u64, Digest)> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.by_ref().take(END_BYTES).read_to_end(&mut bytes)?;
    file.seek(SeekFrom::Start(length.saturating_sub(END_BYTES).max(bytes.len() as u64)))?;
    file.read_to_end(&mut bytes)?;
    Ok((length, Digest::of(&bytes)))
}
