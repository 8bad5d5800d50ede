//! Compiles a large source in parts, each with some of its kernels, and joins their PTX.
//!
//! A part is the preprocessed source without the other parts' kernels and without line numbers. It
//! is cached by that very text, so an edit recompiles only the parts whose text it changes. What
//! cannot be split with certainty is compiled whole.

use std::collections::BTreeSet;

use formats::compact::Numbering;
use formats::preprocessed::Preprocessed;
use formats::{dwarf, ptx, ptx_join};
use model::digest::{Blob, Digest};
use model::error::{Result, Verdict, gather};
use model::options::{DebugInfo, Link};
use model::target::Arch;
use services::cache::{Entry, Key};
use services::jobs::Cost;

use super::notes::{Notes, Split};
use super::preprocessed::{Purpose, Texts};
use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;
use crate::unit::{Unit, cost_of};

/// Each part parses all the headers again, which only a source this long repays.
const LARGE_SOURCE_BYTES: usize = 64 << 10;
const KERNELS_PER_PART: usize = 8;
const MAX_PARTS: usize = 16;
/// A part takes nearly as much memory as the whole source.
const PARTS_AT_ONCE: usize = 8;

/// The answer never depends on the machine, so that the code does not.
pub(super) fn is_wanted(unit: Unit) -> bool {
    let is_large = unit.source.content.len() >= LARGE_SOURCE_BYTES;
    unit.options.split.unwrap_or(is_large)
        && unit.options.debug == DebugInfo::None
        && unit.options.link == Link::None
        && unit.instances.is_empty()
}

pub(super) fn compile(texts: &Texts, arch: Arch) -> Result<Entry<Notes>> {
    let services = texts.nvcc.services;
    match services.runner.jobs.join(&|| whole(texts, arch), &|| parts(texts, arch)) {
        (Ok(Whole { said, kernels: Some(kernels) }), Ok(parts)) => {
            if let Some(joined) = ptx_join::join(&parts).filter(|joined| joined.kernels == kernels)
            {
                let notes =
                    Notes { split: Split::Into(parts.len()), ..Notes::new(said, services.env) };
                return Ok(Entry::new(notes, joined.text));
            }
        }
        (Err(error), _) | (_, Err(error)) if !error.is_refusal() => return Err(error),
        // If a part is refused, the plain compile either succeeds or words the refusal best.
        _ => {}
    }
    let mut entry = texts.build(arch)?;
    entry.facts.split = Split::Unsafe;
    Ok(entry)
}

/// What the unoptimised compile of the whole source shows. The launchers need that compile anyway.
struct Whole {
    /// The true warnings. A part would call unused what only another part uses.
    said: Said,
    /// What the parts must add up to. `None` if the source must not be split.
    kernels: Option<BTreeSet<String>>,
}

fn whole(texts: &Texts, arch: Arch) -> Result<Whole> {
    let debug = texts.debug(arch, "")?;
    let key = Key::new("stateless").with(&debug.blob);
    let kernels =
        texts.nvcc.services.cache.derived(key, || Ok(kernels_if_stateless(&debug.blob)))?;
    Ok(Whole { said: debug.facts.said, kernels })
}

/// The PTX of each part. There are none if the text cannot be cut.
fn parts(texts: &Texts, arch: Arch) -> Result<Vec<Blob>> {
    let Nvcc { unit, services, .. } = texts.nvcc;
    let compact = texts.get(arch)?.compact(Numbering::Absent);
    let Some(source) = compact.and_then(|compact| Preprocessed::read(compact.text)) else {
        return Ok(Vec::new());
    };
    let kernels = source.declarations().count();
    let count = (kernels / KERNELS_PER_PART).next_power_of_two().clamp(2, MAX_PARTS);
    // A kernel's part comes from its declaration, so that it stays there when others come and go.
    let part_of = |declaration: &str| Digest::of(declaration.as_bytes()).0 as usize % count;
    let places: Vec<_> = source.declarations().map(part_of).collect();
    let used: Vec<_> = (0..count).filter(|part| places.contains(part)).collect();
    let purpose = Purpose::Build(Cost(cost_of(unit.source).0 / count as u64));
    gather(services.runner.jobs.map_at_most(PARTS_AT_ONCE, &used, &|part| {
        let text = source.with_kernels(|index| places[index] == *part);
        Ok(texts.compile(text.as_bytes(), arch, purpose)?.blob)
    }))
}

/// `None` if the source has a mutable variable. A part would fold away one that only another writes.
fn kernels_if_stateless(debug_ptx: &[u8]) -> Option<BTreeSet<String>> {
    let ptx = ptx::parse(debug_ptx).ok()?;
    let mut variables: Vec<_> = ptx.variables.iter().map(|one| &one.declaration.name).collect();
    variables.retain(|name| !ptx_join::is_literal(name));
    if !variables.is_empty() {
        let graph = dwarf::parse(&ptx.debug_abbrev, &ptx.debug_info).ok()?;
        for name in variables {
            let node = graph.get(*graph.symbols.get(name)?)?;
            if !graph.is_const(node.ty) {
                return None;
            }
        }
    }
    let mut kernels = BTreeSet::new();
    kernels.extend(ptx.entries.into_iter().map(|entry| entry.symbol));
    Some(kernels)
}
