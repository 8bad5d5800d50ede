//! The GPUs of the machine that builds.

use model::target::{Arch, Capability};

use crate::env::Env;
use crate::process;

/// Their distinct compute capabilities; none if there is no driver or no `nvidia-smi`.
pub fn local(env: &Env) -> Vec<Capability> {
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let answer = env.program("nvidia-smi").and_then(|smi| process::query(&smi, &query).ok());
    capabilities_in(&answer.unwrap_or_default())
}

/// The distinct compute capabilities among the words of a tool's answer, in ascending order.
pub(super) fn capabilities_in(answer: &str) -> Vec<Capability> {
    let mut capabilities = Vec::new();
    for arch in answer.split_whitespace().filter_map(Arch::parse) {
        if let Err(place) = capabilities.binary_search(&arch.capability) {
            capabilities.insert(place, arch.capability);
        }
    }
    capabilities
}
