//! Decides how many parts there are, and which kernels each has.

use formats::preprocessed::{Preprocessed, Share};

use super::Reason;
use crate::backend::nvcc::Nvcc;

/// Each part reads all the headers again. This many kernels repay that even if no core is idle, since
/// their source would otherwise be the last to finish.
const KERNELS_PER_PART: usize = 32;
const KERNELS_PER_IDLE_CORE: usize = 8;
/// A part takes nearly as much memory as the whole source.
const MAX_PARTS: usize = 8;

/// For each part, its share of each definition. There is at least one part.
pub(super) fn divide(
    nvcc: &Nvcc,
    source: &Preprocessed,
    is_missing: &[bool],
    reason: Reason,
) -> Vec<Vec<Share>> {
    let templates = source.templates();
    let missing = is_missing.iter().filter(|is_missing| **is_missing).count();
    let in_all = source.likely_kernels + nvcc.unit.instances.len();
    let mut count = part_count(nvcc, in_all * missing / is_missing.len().max(1));
    if reason != Reason::ManyKernels && missing == is_missing.len() {
        count = count.max(2);
    }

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

fn part_count(nvcc: &Nvcc, kernels: usize) -> usize {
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
