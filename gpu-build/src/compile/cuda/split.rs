//! Compiles a large source in parts, each with some of its kernels, and joins their PTX.
//!
//! A part is the preprocessed source without the other parts' kernels and without line numbers. It
//! is cached by that very text, so an edit recompiles only the parts whose text it changes. What
//! cannot be split with certainty is compiled whole.

use std::collections::BTreeSet;

use super::Notes;
use super::preprocessed::{Purpose, Texts};
use crate::cache::{Blob, Digest, Entry, Key};
use crate::error::{Error, Result, gather};
use crate::formats::compact::Numbering;
use crate::formats::preprocessed::Preprocessed;
use crate::formats::{dwarf, ptx, ptx_join};
use crate::jobs::Cost;
use crate::plan::{DebugInfo, ModulePlan};
use crate::target::Arch;

/// Each part parses all the headers again, which only a source this long repays.
const LARGE_SOURCE_BYTES: usize = 64 << 10;
const KERNELS_PER_PART: usize = 8;
const MAX_PARTS: usize = 16;
/// A part takes nearly as much memory as the whole source.
const PARTS_AT_ONCE: usize = 8;

/// It never depends on the machine, so that the result does not.
pub(super) fn is_wanted(plan: &ModulePlan) -> bool {
    let is_large = plan.source.content.len() >= LARGE_SOURCE_BYTES;
    plan.options.split.unwrap_or(is_large)
        && plan.options.debug == DebugInfo::None
        && plan.instances.is_empty()
}

pub(super) fn compile(texts: &Texts, arch: Arch) -> Result<Entry<Notes>> {
    let session = texts.nvcc.session;
    let note = |outcome: &str| session.note(&texts.nvcc.plan.name, format!("nvcc, {outcome}"));
    // The whole source, unoptimised, is needed for the launchers anyway. It has the true warnings,
    // and shows what the parts must add up to.
    let whole = || {
        let debug = texts.debug(arch, "")?;
        let key = Key::new("stateless").with(&debug.blob);
        let kernels = session.cache.derived(key, || Ok(kernels_if_stateless(&debug.blob)))?;
        Ok::<_, Error>((debug.facts.said, kernels))
    };
    match session.jobs.join(whole, || parts(texts, arch)) {
        (Ok((said, kernels)), Ok(parts)) => {
            let joined = ptx_join::join(&parts);
            if let Some(joined) = joined.filter(|joined| Some(&joined.kernels) == kernels.as_ref())
            {
                note(&format!("split into {} parts", parts.len()));
                return Ok(Entry::new(Notes::new(said, session), joined.text));
            }
        }
        (Err(error), _) | (_, Err(error)) if !error.is_refusal() => return Err(error),
        // The plain compile words a refusal best.
        _ => {}
    }
    note("compiled whole: it could not be split safely");
    texts.build(arch)
}

/// None if the text cannot be cut.
fn parts(texts: &Texts, arch: Arch) -> Result<Vec<Blob>> {
    let compact = texts.get(arch)?.compact(Numbering::Absent);
    let Some(source) = compact.and_then(|compact| Preprocessed::read(compact.text)) else {
        return Ok(Vec::new());
    };
    // By its declaration, so that a kernel stays in its part when others come and go.
    let count =
        (source.declarations().count() / KERNELS_PER_PART).next_power_of_two().clamp(2, MAX_PARTS);
    let part_of: Vec<_> = source
        .declarations()
        .map(|declaration| Digest::of(declaration.as_bytes()).0 as usize % count)
        .collect();
    let used: Vec<_> = BTreeSet::from_iter(part_of.iter().copied()).into_iter().collect();
    let cost = Cost(texts.nvcc.plan.cost().0 / count as u64);
    gather(texts.nvcc.session.jobs.map_at_most(PARTS_AT_ONCE, &used, |part| {
        let text = source.with_kernels(|index| part_of[index] == *part);
        Ok(texts.compile(text.as_bytes(), arch, Purpose::Build, cost)?.blob)
    }))
}

/// A part would fold away a variable that only another part writes.
fn kernels_if_stateless(debug_ptx: &[u8]) -> Option<BTreeSet<String>> {
    let ptx = ptx::parse(debug_ptx).ok()?;
    let variables: Vec<_> = ptx
        .variables
        .iter()
        .map(|variable| &variable.declaration.name)
        .filter(|name| !ptx_join::is_literal(name))
        .collect();
    if !variables.is_empty() {
        let graph = dwarf::parse(&ptx.debug_abbrev, &ptx.debug_info).ok()?;
        let is_const = |name: &&String| {
            graph
                .symbols
                .get(*name)
                .and_then(|id| graph.get(*id))
                .is_some_and(|node| graph.is_const(node.ty))
        };
        variables.iter().all(is_const).then_some(())?;
    }
    Some(ptx.entries.into_iter().map(|entry| entry.symbol).collect())
}
