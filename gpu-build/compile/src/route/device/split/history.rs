//! What the last builds of a source leave for the next one.

use std::collections::{HashMap, HashSet};

use model::codec;
use model::digest::Digest;
use model::error::Result;
use services::cache::{Cache, Key};

use super::Parts;
use crate::backend::cicc::{Cicc, Front};

/// Those of earlier texts are kept too, for an edit that is undone.
const EARLIER_DEFINITIONS: usize = 500;

pub(super) struct History {
    /// Whether the last build's code could have come from parts. If not, they would be wasted again.
    pub is_worth_trying: bool,
    /// Each definition's digest, with the keys of the parts that compiled it. The latest are first.
    holders: Vec<(Digest, Vec<Digest>)>,
}

codec!(struct History { is_worth_trying, holders });

fn key(cicc: &Cicc) -> Result<Key> {
    Ok(cicc.nvcc.services.cache.with_own_code(cicc.settings()?).with(&"history"))
}

impl History {
    pub fn load(cicc: &Cicc) -> Result<Self> {
        let stored = cicc.nvcc.services.cache.get(&key(cicc)?);
        Ok(stored.unwrap_or(Self { is_worth_trying: true, holders: Vec::new() }))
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

    /// `parts` is `None` if the source could not be split.
    pub fn remember(
        &mut self,
        cicc: &Cicc,
        definitions: &[Digest],
        parts: Option<&Parts>,
    ) -> Result<()> {
        self.is_worth_trying = parts.is_some();
        if let Some(Parts { keys, holders, .. }) = parts {
            let mut latest = Vec::new();
            for (definition, holders) in definitions.iter().zip(holders) {
                latest.push((*definition, holders.iter().map(|part| keys[*part]).collect()));
            }
            let present: HashSet<_> = definitions.iter().collect();
            self.holders.retain(|(definition, _)| !present.contains(definition));
            self.holders.truncate(EARLIER_DEFINITIONS);
            self.holders.splice(..0, latest);
        }
        cicc.nvcc.services.cache.put(&key(cicc)?, &*self);
        Ok(())
    }
}

impl Parts {
    /// Gives the part's index.
    fn load(&mut self, key: Digest, cache: &Cache) -> Option<usize> {
        if let Some(index) = self.keys.iter().position(|known| *known == key) {
            return Some(index);
        }
        self.ptx.push(cache.entry::<Front>(key)?.blob);
        self.keys.push(key);
        Some(self.keys.len() - 1)
    }
}
