//! What the last builds of a source leave for the next one.

use std::collections::{HashMap, HashSet};

use model::codec;
use model::digest::{Blob, Digest};
use services::cache::{Cache, Key};

use crate::nvcc::cicc::SideOutput;

/// How many old versions of kernels to keep, so that an undo hits the cache.
const EARLIER_DEFINITIONS: usize = 500;

/// The parts that together have every kernel of a source.
#[derive(Default)]
pub(super) struct Parts {
    pub ptx: Vec<Blob>,
    /// Where each is in the cache.
    pub keys: Vec<Digest>,
    /// For each definition, the indices of the parts that compiled it.
    pub holders: Vec<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct History {
    /// Why the last build's code could not have come from parts. They would be wasted again.
    pub obstacle: Option<String>,
    /// Each definition's digest, with the keys of the parts that compiled it. The latest are first.
    holders: Vec<(Digest, Vec<Digest>)>,
}

codec!(struct History { obstacle, holders });

impl History {
    pub fn load(key: &Key, cache: &Cache) -> Self {
        cache.get(key).unwrap_or_default()
    }

    /// A definition has no holders unless the cache still has all of them.
    pub fn parts_for(&self, definitions: &[Digest], cache: &Cache) -> Parts {
        let mut parts = Parts::default();
        let known: HashMap<_, _> =
            self.holders.iter().map(|(definition, keys)| (definition, keys)).collect();
        for definition in definitions {
            let keys = known.get(definition).map_or(&[][..], |keys| keys);
            let holders = keys.iter().map(|key| parts.load(*key, cache)).collect::<Option<_>>();
            parts.holders.push(holders.unwrap_or_default());
        }
        parts
    }

    /// Notes the parts of this build, or why it could not have had any.
    pub fn remember(&mut self, definitions: &[Digest], parts: Result<&Parts, &str>) {
        self.obstacle = parts.err().map(str::to_owned);
        if let Ok(Parts { keys, holders, .. }) = parts {
            let mut latest = Vec::new();
            for (definition, holders) in definitions.iter().zip(holders) {
                latest.push((*definition, holders.iter().map(|part| keys[*part]).collect()));
            }
            let present: HashSet<_> = definitions.iter().collect();
            self.holders.retain(|(definition, _)| !present.contains(definition));
            self.holders.truncate(EARLIER_DEFINITIONS);
            self.holders.splice(..0, latest);
        }
    }
}

impl Parts {
    /// Gives the part's index.
    fn load(&mut self, key: Digest, cache: &Cache) -> Option<usize> {
        if let Some(index) = self.keys.iter().position(|known| *known == key) {
            return Some(index);
        }
        self.ptx.push(cache.entry::<SideOutput>(key)?.blob);
        self.keys.push(key);
        Some(self.keys.len() - 1)
    }
}
