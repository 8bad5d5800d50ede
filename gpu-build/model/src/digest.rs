//! Digests, and bytes that carry theirs.

use std::sync::Arc;
use std::{fmt, io};

use crate::codec::Encode;

/// The first 16 bytes of a BLAKE3 hash. Bundles store these, so the function never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub u128);

crate::codec!(struct Digest(number));

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_hash(blake3::hash(bytes))
    }

    /// As [`of`](Self::of), without holding all the bytes in memory.
    pub fn of_reader(reader: impl io::Read) -> io::Result<Self> {
        Ok(Self::of_hash(blake3::Hasher::new().update_reader(reader)?.finalize()))
    }

    fn of_hash(hash: blake3::Hash) -> Self {
        Self(u128::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }

    /// Hashes an encoded value. The result may differ between releases, so use it only for the cache.
    pub fn of_value(value: &dyn Encode) -> Self {
        let mut bytes = Vec::new();
        value.encode(&mut bytes);
        Self::of(&bytes)
    }
}

/// In hexadecimal. A precision, as in `{:.8}`, gives the first digits.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:032x}", self.0))
    }
}

/// Bytes with their digest. It is cheap to clone.
#[derive(Clone)]
pub struct Blob {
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

/// In a key, the digest stands for the bytes.
impl Encode for Blob {
    fn encode(&self, out: &mut Vec<u8>) {
        self.digest.encode(out);
    }
}
