//! Caches a result that depends on variables which are known only once it has been computed.

use model::codec::{Decode, Encode};
use model::digest::Digest;
use model::error::Result;
use model::inputs::Inputs;
use services::cache::{Entry, Key, Reading};

use crate::context::Services;

/// A result, the files that were read for it, and the names of the variables.
pub(crate) type Computed<T> = (Entry<T>, Reading, Vec<String>);

/// As [`Cache::tracked`](services::cache::Cache::tracked), for a language without a preprocessor.
pub(crate) fn tracked<T: Encode + Decode>(
    mut key: Key,
    services: Services,
    compute: &dyn Fn() -> Result<Computed<T>>,
) -> Result<(Entry<T>, Inputs)> {
    let values_of = |names: &[String]| {
        Digest::of_value(&Vec::from_iter(
            names.iter().map(|name| (name, services.env.var_os(name))),
        ))
    };
    let compute = || {
        let (Entry { facts, blob }, reading, names) = compute()?;
        Ok((Entry { facts: (facts, (values_of(&names), names)), blob }, reading))
    };
    // A result that was made with other values leads to the next key.
    loop {
        let (Entry { facts, blob }, inputs) =
            services.cache.tracked(key.clone(), &|| None, &compute)?;
        let (facts, (values, names)) = facts;
        let now = values_of(&names);
        if now == values {
            return Ok((Entry { facts, blob }, inputs));
        }
        key = key.with(&now);
    }
}
