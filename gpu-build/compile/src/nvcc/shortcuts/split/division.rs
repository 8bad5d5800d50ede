//! Decides how many parts there are, and which kernels each has.

use super::parts::{Definitions, Share};
use crate::nvcc::driver::Nvcc;

/// Each part reads all the headers again. This many kernels repay that even if no core is idle, since
/// their source would otherwise be the last to finish.
const KERNELS_PER_PART: usize = 32;
const KERNELS_PER_IDLE_CORE: usize = 8;
/// A part takes nearly as much memory as the whole source.
const MAX_PARTS: usize = 8;

/// Gives each of `count` parts its share of each definition that is missing.
pub(super) fn divide(source: &Definitions, is_missing: &[bool], count: usize) -> Vec<Vec<Share>> {
    let templates = source.templates();
    let mut parts = vec![Vec::new(); count];
    let mut turn = 0;
    for (is_template, is_missing) in templates.into_iter().zip(is_missing) {
        for (index, shares) in parts.iter_mut().enumerate() {
            shares.push(match (is_missing, is_template) {
                (true, true) if count > 1 => Share::Instances { index, count },
                (true, _) if index == turn => Share::All,
                _ => Share::Nothing,
            });
        }
        // Neighbours tend to take equally long, so they go to different parts.
        if *is_missing && !is_template {
            turn = (turn + 1) % count;
        }
    }
    parts
}

/// Says how many parts so many kernels are worth on this machine.
pub(super) fn part_count(nvcc: &Nvcc, kernels: usize) -> usize {
    let Nvcc { unit, services, .. } = *nvcc;
    let always = ((kernels + KERNELS_PER_PART / 2) / KERNELS_PER_PART).clamp(1, MAX_PARTS);
    if services.wrapper.is_set() {
        return always;
    }
    let if_idle = (kernels / KERNELS_PER_IDLE_CORE).min(MAX_PARTS);
    // The source's other targets are compiled at the same time.
    let cores = services.runner.jobs.width / unit.targets.built_for_nvidia().len().max(1);
    always.min(cores / 2).max(services.runner.room(unit.owner, if_idle))
}
