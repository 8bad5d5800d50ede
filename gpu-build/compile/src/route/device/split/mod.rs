//! Compiles a source that has many kernels in parts, and joins their PTX.
//!
//! The parts run side by side, and an edit to a kernel compiles that kernel alone. How the kernels are
//! divided depends on the machine and on earlier builds, but the joined PTX does not. What cannot be
//! split with certainty is compiled whole.

mod division;
mod history;

use std::sync::Arc;

use formats::lowered::Lowered;
use formats::preprocessed::{Preprocessed, without_guards};
use formats::ptx_join;
use model::codec;
use model::digest::{Blob, Digest};
use model::error::{Result, Verdict, gather};
use model::options::{DebugInfo, Link};
use model::target::Capability;
use services::cache::Entry;

use super::{Generated, Text};
use crate::backend::cicc::{Cicc, Front};
use history::History;

const LARGE_SOURCE_BYTES: usize = 64 << 10;
/// With fewer, most of the time goes into reading headers, which every part does.
const FEWEST_KERNELS: usize = 16;
/// From here on the optimiser is another one, in which a kernel's code can depend on its neighbours.
const BLACKWELL: Capability = Capability(100);

/// What became of compiling the source in parts.
#[derive(Clone, Copy)]
pub(crate) enum Split {
    Whole,
    Into(usize),
    Unsafe,
}

codec!(
    enum Split {
        Whole,
        Into(parts),
        Unsafe,
    }
);

/// Why a source is split.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// Only then may the machine code differ from a whole compile's in any bit.
    Asked,
    Large,
    ManyKernels,
}

pub(super) fn generate(cicc: &Cicc, text: &Text) -> Result<Generated> {
    let cache = cicc.nvcc.services.cache;
    let Some((source, reason)) = splittable(cicc, text) else {
        let (Entry { facts, blob }, _) = cicc.run(&text.code)?;
        return Ok(Generated { ptx: blob, front: facts.into(), split: Split::Whole });
    };
    let is_asked_for = reason == Reason::Asked;
    let key = cache.with_own_code(cicc.settings()?).with(&text.code).with(&is_asked_for);
    let splitter = Splitter { cicc, text, source: &source, reason };
    let Entry { facts: (front, split), blob } = cache.pure(key, || splitter.compile())?;
    Ok(Generated { ptx: blob, front: Arc::new(front), split })
}

/// The answer never depends on the machine, so that the code does not.
fn splittable<'a>(cicc: &Cicc, text: &'a Text) -> Option<(Preprocessed<'a>, Reason)> {
    let unit = cicc.nvcc.unit;
    let options = unit.options;
    let is_plain = options.debug == DebugInfo::None && options.link == Link::None;
    let has_usual_optimiser = cicc.nvcc.build_options().is_empty() || options.opt_level == Some(3);
    let reason = match options.split {
        _ if !is_plain || !text.is_compact => return None,
        Some(false) => return None,
        Some(true) => Reason::Asked,
        None if cicc.arch.capability >= BLACKWELL || !has_usual_optimiser => return None,
        None if unit.source.content.len() >= LARGE_SOURCE_BYTES => Reason::Large,
        None => Reason::ManyKernels,
    };
    let source = Preprocessed::read(std::str::from_utf8(&text.code).ok()?)?;
    let is_worth_it = || source.likely_kernels + unit.instances.len() >= FEWEST_KERNELS;
    (reason != Reason::ManyKernels || is_worth_it()).then_some((source, reason))
}

struct Splitter<'a> {
    cicc: &'a Cicc<'a>,
    text: &'a Text,
    source: &'a Preprocessed<'a>,
    reason: Reason,
}

/// The parts that together have every kernel of the source.
#[derive(Default)]
struct Parts {
    ptx: Vec<Blob>,
    /// Where each is in the cache.
    keys: Vec<Digest>,
    /// For each definition, the indices of the parts that compiled it.
    holders: Vec<Vec<usize>>,
}

impl Splitter<'_> {
    fn compile(&self) -> Result<Entry<(Front, Split)>> {
        let mut history = History::load(self.cicc)?;
        let definitions = self.source.digests();
        let mut has_failed = false;
        if history.is_worth_trying || self.reason == Reason::Asked {
            match self.in_parts(&definitions, &history) {
                Ok(None) => {}
                Ok(Some((front, parts))) => {
                    if let Some(blob) = self.join(&front, &parts) {
                        history.remember(self.cicc, &definitions, Some(&parts))?;
                        return Ok(Entry { facts: (front, Split::Into(parts.ptx.len())), blob });
                    }
                    has_failed = true;
                }
                // The whole text either compiles, or words the refusal best.
                Err(error) if error.is_refusal() => has_failed = true,
                Err(error) => return Err(error),
            }
        }

        let (Entry { facts: front, blob }, key) = self.cicc.run(&self.text.code)?;
        let holders = vec![vec![0]; definitions.len()];
        let parts = Parts { ptx: vec![blob.clone()], keys: vec![key], holders };
        // It gets the form that parts would have given it.
        let joined = self.join(&front, &parts);
        let is_splittable = joined.is_some() && !has_failed;
        history.remember(self.cicc, &definitions, is_splittable.then_some(&parts))?;
        let is_expected = self.reason != Reason::ManyKernels;
        let split = if is_expected && !is_splittable { Split::Unsafe } else { Split::Whole };
        Ok(Entry { facts: (front, split), blob: joined.unwrap_or(blob) })
    }

    /// Compiles what earlier builds do not have. `None` if that is the whole source in one part.
    fn in_parts(
        &self,
        definitions: &[Digest],
        history: &History,
    ) -> Result<Option<(Front, Parts)>> {
        let services = self.cicc.nvcc.services;
        let earlier = history.parts_for(definitions, services.cache);
        let is_missing: Vec<_> = earlier.holders.iter().map(Vec::is_empty).collect();
        let shares = division::divide(self.cicc.nvcc, self.source, &is_missing, self.reason);
        if shares.len() == 1 && earlier.ptx.is_empty() {
            return Ok(None);
        }
        let compile = |shares: &Vec<_>| self.cicc.run(self.source.part(shares).as_bytes());
        let compiled = gather(services.runner.jobs.map(&shares, &compile))?;

        let mut parts = Parts::default();
        let mut lead = None;
        for (entry, key) in compiled {
            parts.ptx.push(entry.blob);
            parts.keys.push(key);
            // Every part's front end has seen the whole source.
            lead.get_or_insert(entry.facts);
        }
        for (definition, holders) in earlier.holders.iter().enumerate() {
            let fresh = (0..shares.len()).filter(|part| shares[*part][definition].has_any());
            let earlier = holders.iter().map(|part| shares.len() + part);
            parts.holders.push(fresh.chain(earlier).collect());
        }
        parts.ptx.extend(earlier.ptx);
        parts.keys.extend(earlier.keys);
        let Some(mut front) = lead else { return Ok(None) };
        for warning in &mut front.said.warnings {
            *warning = without_guards(warning);
        }
        Ok(Some((front, parts)))
    }

    fn join(&self, front: &Front, parts: &Parts) -> Option<Blob> {
        if Lowered::read(&front.lowered)?.has_common_state() {
            return None;
        }
        let joined = ptx_join::join(&parts.ptx, &parts.holders)?;
        (joined.is_exact || self.reason == Reason::Asked).then(|| joined.text.into())
    }
}
