//! Compiles a large source in parts, each with some of its kernels, and joins their PTX.
//!
//! A part is the preprocessed source without the other parts' kernels and without line numbers. It
//! is cached by that very text, so an edit recompiles only the parts whose text it changes. What
//! cannot be split with certainty gives `None`, and is compiled whole.

use std::collections::BTreeSet;

use super::nvcc::Nvcc;
use super::{Frontend, Notes, Output};
use crate::cache::{Blob, Digest, Entry, Key};
use crate::compile::unit::{Purpose, Unit};
use crate::error::{Error, Result, gather};
use crate::formats::compact::Numbering;
use crate::formats::preprocessed::Preprocessed;
use crate::formats::{dwarf, ptx, ptx_join};
use crate::jobs::Cost;
use crate::plan::{DebugInfo, ModulePlan};
use crate::session::Session;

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

pub(super) fn compile(frontend: &Frontend, nvcc: &Nvcc, unit: &Unit) -> Result<Option<Output>> {
    let session = frontend.session;
    // The whole source, unoptimised, is needed for the launchers anyway. It has the true warnings,
    // and shows what the parts must add up to.
    let whole = || {
        let (debug, inputs) =
            frontend.run(&Unit { purpose: Purpose::Reflect { probe: "" }, ..*unit })?;
        let kernels = session.cache.derived(Key::new("stateless").with(&debug.blob), || {
            Ok(kernels_if_stateless(&debug.blob))
        })?;
        Ok::<_, Error>((debug.facts, inputs, kernels))
    };
    let (whole, parts) = session.jobs.join(whole, || parts(nvcc, unit, session));
    let ((Notes { warnings, .. }, inputs, kernels), parts) = match (whole, parts) {
        (Err(error), _) | (_, Err(error)) if error.is_refusal() => return Ok(None),
        (whole, parts) => (whole?, parts?),
    };
    let joined = ptx_join::join(&parts).filter(|joined| Some(&joined.kernels) == kernels.as_ref());
    let outcome = if joined.is_some() {
        format!("split into {} parts", parts.len())
    } else {
        "compiled whole: it could not be split safely".into()
    };
    session.note(&unit.plan.name, format!("nvcc, {outcome}"));
    Ok(joined.map(|joined| (Entry::new(Notes::new(warnings, session), joined.text), inputs)))
}

/// The debug compile of a source that is split. It too is cached by the preprocessed text, so that
/// after an edit to comments only the line numbers are worked out again.
pub(super) fn reflect(nvcc: &Nvcc, unit: &Unit) -> Result<Option<Output>> {
    let attempt = || {
        let Some((source, mut warnings)) = nvcc.preprocess(unit, Numbering::Dense)? else {
            return Ok(None);
        };
        let Entry { facts, blob } = nvcc.compile_text(unit, &source.text, unit.cost())?;
        warnings.extend(facts.warnings.iter().map(|warning| source.lines.restore(warning)));
        let facts = Notes { warnings, lines: source.lines, ..facts };
        Ok(Some((Entry { facts, blob }, nvcc.inputs(source.files)?)))
    };
    match attempt() {
        // The plain compile words it best.
        Err(error) if Error::is_refusal(&error) => Ok(None),
        result => result,
    }
}

fn parts(nvcc: &Nvcc, unit: &Unit, session: &Session) -> Result<Vec<Blob>> {
    let source = nvcc.preprocess(unit, Numbering::Absent)?;
    let Some(source) = source.and_then(|(source, _)| Preprocessed::read(source.text)) else {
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
    gather(session.jobs.map_at_most(PARTS_AT_ONCE, &used, |part| {
        let text = source.with_kernels(|index| part_of[index] == *part);
        Ok(nvcc.compile_text(unit, &text, Cost(unit.cost().0 / count as u64))?.blob)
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
