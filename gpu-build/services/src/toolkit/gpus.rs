//! The GPUs of the machine that builds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use model::target::{Arch, Capability};

use crate::env::Env;
use crate::{files, process};

/// Their distinct compute capabilities; none if there is no driver or no `nvidia-smi`.
pub fn local(env: &Env) -> Vec<Capability> {
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let answer = env.program("nvidia-smi").and_then(|smi| process::query(&smi, &query).ok());
    capabilities_in(&answer.unwrap_or_default())
}

/// The distinct processors of AMD's GPUs, as Linux's driver lists them. The variables are ROCm's own.
pub fn of_amd(env: &Env) -> Vec<String> {
    let topology = env.var_os("HSA_MODEL_TOPOLOGY").unwrap_or("/sys/class/kfd/kfd/topology".into());
    let stated = env.var("HSA_OVERRIDE_GFX_VERSION").and_then(|version| {
        version.split('.').try_fold(0, |number: u32, part| {
            number.checked_mul(100)?.checked_add(part.parse().ok()?)
        })
    });
    let processor = |properties: PathBuf| {
        let text = std::fs::read_to_string(properties).ok()?;
        let version = text.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
        // A CPU has the version 0, and gfx90a has 90010.
        let own = version.trim().parse::<u32>().ok().filter(|version| *version > 0)?;
        let version = stated.unwrap_or(own);
        Some(format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100))
    };
    let nodes = files::matches(topology.as_ref(), "nodes/*/properties");
    BTreeSet::from_iter(nodes.into_iter().filter_map(processor)).into_iter().collect()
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
