//! Shortcut: compile a source that has many kernels in parts, and join their PTX.
//!
//! After an edit to a kernel, one part compiles that kernel alone. A large source also fills idle cores
//! with parts. How the kernels are divided depends on the machine and on earlier builds, but where
//! the code must be nvcc's, the joined PTX does not.

mod division;
mod history;
pub(crate) mod join;
pub(crate) mod parts;

use model::digest::{Blob, Digest};
use model::error::{Result, Verdict, gather};
use model::target::Capability;
use services::cache::Entry;

use super::compact::Text;
use super::lowered::syntax::Hazard;
use super::policy::{Shortcut, Shortcuts};
use crate::nvcc::cicc::{Cicc, SideOutput};
use history::{History, Parts};
use parts::{Definitions, Share, without_guards};

/// Every part runs the whole front end. In a smaller source, that is most of the time: it goes into
/// headers, and into their templates.
const LARGE_SOURCE_BYTES: usize = 64 << 10;
const FEWEST_KERNELS: usize = 16;
/// From here on the optimiser is another one, in which a kernel's code can depend on its neighbours.
const BLACKWELL: Capability = Capability(100);

/// Compiles the text for the real code, in parts if that pays and is safe.
pub(crate) fn compile(
    cicc: &Cicc,
    text: &Text,
    shortcuts: &Shortcuts,
) -> Result<Entry<SideOutput>> {
    let source = match candidate(cicc, text, shortcuts.is_exact) {
        Ok(source) => source,
        Err(obstacle) => {
            shortcuts.note(Shortcut::Split, Some(obstacle));
            return Ok(cicc.run(&text.code)?.0);
        }
    };
    let mut cicc = cicc.clone();
    cicc.looks_for_hazards = true;
    let key = cicc.key().with(&shortcuts.is_exact);
    let cache = cicc.nvcc.services.cache;
    cache.pure(key.clone().with(&text.code).with(&"joined"), || {
        let key = key.with(&"history");
        let history = History::load(&key, cache);
        let definitions = source.digests();
        let mut splitter =
            Splitter { cicc: &cicc, source, definitions, history, is_exact: shortcuts.is_exact };
        let entry = match splitter.in_parts()? {
            Ok(entry) => {
                shortcuts.note(Shortcut::Split, None);
                entry
            }
            Err(reason) => {
                let entry = splitter.whole(&text.code)?;
                shortcuts.note(
                    Shortcut::Split,
                    Some(splitter.history.obstacle.as_ref().unwrap_or(&reason)),
                );
                entry
            }
        };
        cache.put(&key, &splitter.history);
        Ok(entry)
    })
}

/// The answer never depends on the machine, so that the code does not.
fn candidate<'a>(
    cicc: &Cicc,
    text: &'a Text,
    is_exact: bool,
) -> Result<Definitions<'a>, &'static str> {
    let nvcc = cicc.nvcc;
    let has_usual_optimiser =
        nvcc.build_options().is_empty() || nvcc.unit.options.opt_level == Some(3);
    if is_exact && cicc.arch.capability >= BLACKWELL {
        return Err("from sm_100 on, its machine code could differ from nvcc's");
    } else if is_exact && !has_usual_optimiser {
        return Err("it has options for the optimiser");
    }
    let code = str::from_utf8(&text.code)
        .ok()
        .filter(|_| text.is_compact)
        .ok_or("its text is not compact")?;
    let source = Definitions::read(code).ok_or("a kernel has a pragma that may hold beyond it")?;
    let has_many = source.likely_kernels + nvcc.unit.instances.len() >= FEWEST_KERNELS;
    if has_many || may_fill_cores(cicc) { Ok(source) } else { Err("it has few kernels") }
}

fn may_fill_cores(cicc: &Cicc) -> bool {
    let unit = cicc.nvcc.unit;
    unit.options.split == Some(true) || unit.source.content.len() >= LARGE_SOURCE_BYTES
}

struct Splitter<'a> {
    cicc: &'a Cicc<'a>,
    source: Definitions<'a>,
    /// A digest for each of the source's definitions.
    definitions: Vec<Digest>,
    history: History,
    is_exact: bool,
}

impl Splitter<'_> {
    /// Compiles what earlier builds do not have. The inner error says why the source must be compiled whole.
    fn in_parts(&mut self) -> Result<Result<Entry<SideOutput>, String>> {
        if let Some(obstacle) = &self.history.obstacle {
            return Ok(Err(format!("in the last build, {obstacle}")));
        }
        let nvcc = self.cicc.nvcc;
        let earlier = self.history.parts_for(&self.definitions, nvcc.services.cache);
        let is_missing = Vec::from_iter(earlier.holders.iter().map(Vec::is_empty));
        let count = self.part_count(&is_missing);
        if count == 1 && earlier.ptx.is_empty() {
            return Ok(
                Err("no earlier build has its kernels, and more parts would not pay".into()),
            );
        }
        let mut shares = division::divide(&self.source, &is_missing, count);
        if count > 1 {
            // A part without any kernel runs the front end alone, and shows whether the others are safe.
            shares.insert(0, vec![Share::Nothing; is_missing.len()]);
        }
        let compile =
            |shares: &Vec<_>| self.cicc.run(&self.source.part(shares).into_bytes().into());
        let compile_all = || {
            let lead = compile(&shares[0])?;
            // The last build has shown what the optimiser removes, or one part is all the work.
            let is_proven = count == 1 || !earlier.ptx.is_empty();
            if let Some(obstacle) = self.obstacle(lead.0.facts.hazard, is_proven) {
                return Ok(Err(obstacle));
            }
            let others = gather(nvcc.services.runner.jobs.map(&shares[1..], &compile))?;
            Ok(Ok([lead].into_iter().chain(others).collect::<Vec<_>>()))
        };
        let mut compiled = match compile_all() {
            Ok(Ok(compiled)) => compiled,
            Ok(Err(obstacle)) => return Ok(Err(obstacle.into())),
            // Retry without splitting: it may succeed, and its errors are clearer.
            Err::<_, model::error::Error>(error) if error.is_refusal() => {
                return Ok(Err("a part was refused".into()));
            }
            Err(error) => return Err(error),
        };

        let mut parts = Parts::default();
        (parts.ptx, parts.keys) =
            compiled.iter().map(|(entry, key)| (entry.blob.clone(), *key)).unzip();
        for (definition, holders) in earlier.holders.iter().enumerate() {
            let fresh = (0..shares.len()).filter(|part| shares[*part][definition].has_any());
            parts
                .holders
                .push(fresh.chain(holders.iter().map(|part| shares.len() + part)).collect());
        }
        parts.ptx.extend(earlier.ptx);
        parts.keys.extend(earlier.keys);
        // Every part's front end has seen the whole source.
        let mut facts = compiled.swap_remove(0).0.facts;
        for warning in &mut facts.diagnostics.warnings {
            *warning = without_guards(warning);
        }
        Ok(self.join(&parts).map(|blob| Entry { facts, blob }).map_err(str::to_owned))
    }

    fn part_count(&self, is_missing: &[bool]) -> usize {
        let nvcc = self.cicc.nvcc;
        if !may_fill_cores(self.cicc) {
            return 1;
        }
        let missing = is_missing.iter().filter(|is_missing| **is_missing).count();
        let kernels = self.source.likely_kernels + nvcc.unit.instances.len();
        let count = division::part_count(nvcc, kernels * missing / is_missing.len().max(1));
        let is_asked_for = nvcc.unit.options.split == Some(true) && missing == is_missing.len();
        if is_asked_for { count.max(2) } else { count }
    }

    /// `is_proven` leaves the hazards that the optimiser may remove to the check of the PTX.
    fn obstacle(&self, hazard: Hazard, is_proven: bool) -> Option<&'static str> {
        match hazard {
            Hazard::Unknown => Some("its lowered C is not as expected"),
            Hazard::SharesState => Some("its kernels reach a variable that may be written"),
            Hazard::TakesAddress if !is_proven => Some(join::TAKES_ADDRESS),
            Hazard::UsesTable if !is_proven && self.is_exact => Some(join::USES_TABLE),
            _ => None,
        }
    }

    /// Compiles the text as one part, which gives its PTX the form that several would have given it.
    fn whole(&mut self, code: &Blob) -> Result<Entry<SideOutput>> {
        let (Entry { facts, blob }, key) = self.cicc.run(code)?;
        if let Some(obstacle) = self.obstacle(facts.hazard, true) {
            self.history.remember(&[], Err(obstacle));
            return Ok(Entry { facts, blob });
        }
        let holders = vec![vec![0]; self.definitions.len()];
        let joined = self.join(&Parts { ptx: vec![blob.clone()], keys: vec![key], holders });
        Ok(Entry { facts, blob: joined.unwrap_or(blob) })
    }

    fn join(&mut self, parts: &Parts) -> Result<Blob, &'static str> {
        let joined = join::join(&parts.ptx, &parts.holders, self.is_exact);
        self.history
            .remember(&self.definitions, joined.as_ref().map(|_| parts).map_err(|why| *why));
        joined
    }
}
