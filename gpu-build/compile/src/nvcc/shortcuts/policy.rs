//! Decides which shortcuts a source may take, before any work is spent on it, and reports what it took.

use std::sync::Mutex;

use model::digest::Digest;
use model::error::{self, Result};
use model::options::{DebugInfo, Link};
use model::plan::Dialect;
use model::target::Release;
use model::text::list;
use services::lock;

use super::steps;
use crate::nvcc::driver::Nvcc;
use crate::unit::Unit;

/// The newest release on which each shortcut has been compared with the plain route.
const NEWEST_TESTED: Release = Release { major: 13, minor: 5 };
const VARIABLE: &str = "GPU_BUILD_PLAIN";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shortcut {
    Steps,
    Compact,
    SharedTargets,
    Split,
    Pieces,
    LoweredC,
    Drafts,
    SameKernels,
}

use Shortcut::*;

/// Their names in the report and in the variable.
const NAMES: [(Shortcut, &str); 8] = [
    (Steps, "steps"),
    (Compact, "compact"),
    (SharedTargets, "shared-targets"),
    (Split, "split"),
    (Pieces, "pieces"),
    (LoweredC, "lowered-c"),
    (Drafts, "drafts"),
    (SameKernels, "same-kernels"),
];

/// What a source is compiled to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Module,
    Object,
}

pub(crate) struct Shortcuts {
    /// Why the source takes the plain route, if it does.
    pub plain: Option<String>,
    /// Whether the machine code must be nvcc's in every bit, and not only mean the same.
    pub is_exact: bool,
    /// The shortcuts that it may not take, each with the reason.
    forbidden: Vec<(Shortcut, &'static str)>,
    /// Each attempt at another one, with the reason if the source did not suit it.
    attempts: Mutex<Vec<(Shortcut, Option<String>)>>,
}

impl Shortcuts {
    pub fn decide(nvcc: &Nvcc, output: Output) -> Result<Self> {
        let options = nvcc.unit.options;
        let turned_off = turned_off(nvcc)?;
        let mut forbidden = Vec::new();
        for (shortcut, _) in NAMES.into_iter().filter(|(one, _)| applies(*one, output)) {
            let is_off = turned_off.contains(&shortcut).then_some("GPU_BUILD_PLAIN turns it off");
            forbidden
                .extend(is_off.or(obstacle(shortcut, nvcc, output)).map(|why| (shortcut, why)));
        }
        let plain = reason_for_plain_route(nvcc, output, turned_off.contains(&Steps))?;
        let is_exact = !options.is_debug_build && options.split != Some(true);
        Ok(Self { plain, is_exact, forbidden, attempts: Mutex::default() })
    }

    /// Stands for the decision in the key of a result.
    pub fn digest(&self) -> Digest {
        let allowed = NAMES.map(|(shortcut, _)| self.allows(shortcut));
        Digest::of_value(&(allowed, self.is_exact || !self.allows(Split)))
    }

    pub fn allows(&self, shortcut: Shortcut) -> bool {
        self.plain.is_none() && !self.forbidden.iter().any(|(one, _)| *one == shortcut)
    }

    /// Tries the shortcut if it is allowed, and notes the outcome. `None` if it was not taken.
    pub fn attempt<T>(
        &self,
        shortcut: Shortcut,
        take: impl FnOnce() -> Result<T, &'static str>,
    ) -> Option<T> {
        let outcome = self.allows(shortcut).then(take)?;
        self.note(shortcut, outcome.as_ref().err().copied());
        outcome.ok()
    }

    /// Notes that a shortcut was taken, or why it was not.
    pub fn note(&self, shortcut: Shortcut, obstacle: Option<&str>) {
        lock(&self.attempts).push((shortcut, obstacle.map(str::to_owned)));
    }

    /// The report's lines on the source. A shortcut counts as taken if any target took it. One that
    /// was not tried, as when the cache had its result, is left out.
    pub fn report(&self, nvcc: &Nvcc) -> Vec<String> {
        let source = nvcc.unit.source.path.display();
        if let Some(reason) = &self.plain {
            return vec![format!("{source} takes the plain route: {reason}")];
        }
        let attempts = lock(&self.attempts);
        let mut taken = Vec::new();
        let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
        for (shortcut, name) in NAMES {
            let forbidden = self.forbidden.iter().filter(|(one, _)| *one == shortcut);
            let tried = attempts.iter().filter(|(one, _)| *one == shortcut);
            let mut reasons = Vec::from_iter(forbidden.map(|(_, reason)| Some(*reason)));
            reasons.extend(tried.map(|(_, reason)| reason.as_deref()));
            match reasons.into_iter().min() {
                Some(None) => taken.push(name),
                Some(Some(reason)) => match by_reason.iter_mut().find(|(one, _)| *one == reason) {
                    Some((_, names)) => names.push(name),
                    None => by_reason.push((reason, vec![name])),
                },
                None => {}
            }
        }
        let mut lines =
            Vec::from_iter((!taken.is_empty()).then(|| format!("{source} took {}", list(taken))));
        for (reason, names) in by_reason {
            lines.push(format!("{source} did not take {}: {reason}", list(names)));
        }
        lines
    }
}

/// Reads the variable, which is `1` or a list of names.
fn turned_off(nvcc: &Nvcc) -> Result<Vec<Shortcut>> {
    let value = nvcc.services.env.var(VARIABLE).unwrap_or_default();
    let find = |word: &str| match (word, NAMES.iter().find(|(_, name)| *name == word)) {
        ("1", _) => Ok(Steps),
        (_, Some((shortcut, _))) => Ok(*shortcut),
        _ => {
            let names = list(NAMES.map(|(_, name)| name));
            let problem =
                format!("give 1 to take no shortcut, or some of these to do without: {names}");
            Err(error::setting(format!("{VARIABLE}={value}"), problem))
        }
    };
    value.split([',', ' ']).filter(|word| !matches!(*word, "" | "0")).map(find).collect()
}

fn reason_for_plain_route(
    nvcc: &Nvcc,
    output: Output,
    is_asked_for: bool,
) -> Result<Option<String>> {
    let Unit { options, targets, .. } = nvcc.unit;
    if output == Output::Module && (options.has_optix_ir || options.tile.is_built()) {
        return Ok(Some("only whole nvcc makes OptiX-IR and Tile kernels".into()));
    }
    let mut archs = Vec::from_iter(targets.built_for_nvidia().into_iter().map(|(arch, _)| arch));
    if archs.is_empty() {
        archs.extend(targets.declared_for_nvidia().pop());
    }
    let mut unknown_step = None;
    for arch in archs.iter().filter(|_| output == Output::Module) {
        unknown_step = unknown_step.or(nvcc.unknown_step(*arch)?);
    }
    let release = nvcc.toolkit.release;
    Ok(if is_asked_for {
        Some(format!("{VARIABLE} asks for it"))
    } else if cfg!(windows) {
        Some("MSVC is the host compiler".into())
    } else if release > NEWEST_TESTED {
        Some(format!("CUDA {release} is newer than {NEWEST_TESTED}, the last that was tested"))
    } else if let Some(step) = unknown_step {
        Some(format!("nvcc runs `{step}`, which is not known here"))
    } else if nvcc.dialect == Dialect::Cuda {
        archs.iter().find_map(|arch| steps::obstacle(nvcc, *arch)).map(str::to_owned)
    } else {
        None
    })
}

/// A library has no launchers, and builds every target that it has.
fn applies(shortcut: Shortcut, output: Output) -> bool {
    output == Output::Module || !matches!(shortcut, LoweredC | Drafts | SameKernels)
}

/// Says what rules the shortcut out among the source's options and targets.
fn obstacle(shortcut: Shortcut, nvcc: &Nvcc, output: Output) -> Option<&'static str> {
    let (options, targets) = (nvcc.unit.options, nvcc.unit.targets);
    let first = |rules: &[(bool, &'static str)]| Some(rules.iter().find(|(holds, _)| *holds)?.1);
    let has_debug_info = (options.debug != DebugInfo::None, "it has line info or debug info");
    let is_linked = (options.link != Link::None, "its device code is linked");
    let is_not_split = (options.split == Some(false), "it has `split(false)`");
    let has_no_launchers = (!options.has_launchers, "it has no launchers");
    let built = targets.built_for_nvidia().len();
    let is_all_built = targets.declared_for_nvidia().into_iter().all(|arch| targets.builds(arch));

    let whole_object = first(&[
        (nvcc.dialect != Dialect::Cuda, "it is not CUDA"),
        has_debug_info,
        is_linked,
        (options.is_verbose, "it has `--verbose`"),
    ]);
    whole_object.filter(|_| output == Output::Object).or(match shortcut {
        Steps => None,
        Compact => first(&[has_debug_info]),
        SharedTargets => first(&[(built < 2, "one target is built"), has_debug_info, is_linked]),
        Split => first(&[is_not_split, has_debug_info, is_linked]),
        Pieces => first(&[
            is_not_split,
            has_debug_info,
            is_linked,
            (options.nvptxcompiler, "it has `nvptxcompiler(true)`"),
            (
                !options.ptxas.is_empty() || !options.nvlink.is_empty(),
                "it has options for ptxas or nvlink",
            ),
            (nvcc.toolkit.program("nvlink").is_err(), "the toolkit has no nvlink"),
        ]),
        // Linked code renames what has internal linkage, and its kernels may launch others.
        LoweredC => first(&[has_no_launchers, is_linked]),
        Drafts | SameKernels => first(&[has_no_launchers, (is_all_built, "every target is built")]),
    })
}
