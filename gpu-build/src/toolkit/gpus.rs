//! The GPUs of the machine that builds.

use crate::env::Env;
use crate::process;
use crate::target::{Arch, Capability};

/// Their distinct compute capabilities; none if there is no driver or no `nvidia-smi`.
pub(crate) fn local(env: &Env) -> Vec<Capability> {
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let answer =
        env.programs("nvidia-smi").first().and_then(|smi| process::query(smi, &query).ok());
    let answer = answer.unwrap_or_default();
    let mut gpus: Vec<_> =
        answer.split_whitespace().filter_map(Arch::parse).map(|arch| arch.capability).collect();
    gpus.sort();
    gpus.dedup();
    gpus
}
