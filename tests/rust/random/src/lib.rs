//! Random structs and enums, as rustc chooses to lay them out, and a kernel that echoes any of them.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use gpu_device::{Disjoint, kernel};

include!(concat!(env!("OUT_DIR"), "/types.rs"));

pub trait Sample: Copy + Debug + PartialEq + Hash + 'static {
    const VALUES: [Self; 3];
}

/// A float that can be hashed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Float<T>(pub T);

impl<T: Copy + Into<f64>> Hash for Float<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.into().to_bits().hash(state);
    }
}

struct Fnv(u64);

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// It reads every field, so it differs if one is sought in the wrong place.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = Fnv(1);
    value.hash(&mut hasher);
    hasher.finish()
}

/// Gives the argument, the slice's last element and a constant, each with the digest of all that came with it.
#[kernel(block = 3, local_arrays)]
pub fn echo<T: Sample>(
    before: u8,
    value: T,
    after: u16,
    values: &[T],
    mut out: Disjoint<(T, u64)>,
) {
    if let Some((i, out)) = out.mine() {
        let chosen = [value, values[values.len() - 1], T::VALUES[2]][i];
        *out = (chosen, digest((before, chosen, after)));
    }
}
