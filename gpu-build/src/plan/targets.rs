//! Decides which targets each module is built for, and which ones its API covers.

use std::collections::BTreeSet;

use super::list::{List, PORTABLE, TargetSet, Use, lacks, warn_if_compiled_at_load};
use super::target_list::{self, Item};
use super::{Code, Language, Source};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::session::{Goal, Session};
use crate::settings::{Build, Module, Select};
use crate::target::{Arch, Capability, Scope, Target, Vendor, list};
use crate::toolkit::gpus;

const VARIABLES: [&str; 3] = ["GPU_BUILD_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Targets {
    pub built: TargetSet,
    /// Those built, and those that `build.rs` asks for but this build leaves out.
    pub declared: BTreeSet<Target>,
    /// What the module demands of a GPU, as text for messages.
    pub requirement: Option<String>,
}

pub(crate) struct BuildTargets {
    declared: List,
    effective: List,
    /// The local GPUs, where they narrow `portable`.
    narrow_to: Vec<Capability>,
}

/// The variable that replaces the build's list, and its value.
fn list_from_env(env: &Env) -> Option<(&'static str, String)> {
    VARIABLES.into_iter().find_map(|name| Some((name, env.var(name)?)))
}

/// What the environment's list asks for and these targets do not give. It needs no toolkit.
pub(crate) fn unmet_wish(written: &str, targets: &[(Target, Code)], env: &Env) -> Option<String> {
    let (variable, text) = list_from_env(env)?;
    let serves = |wanted: Arch, wanted_code: Code| {
        targets.iter().any(|(target, code)| {
            target.nvidia().is_some_and(|arch| {
                let runs = if wanted_code.has_cubin() {
                    code.has_cubin() && arch.cubin_serves(wanted.capability)
                } else {
                    code.has_ptx() && arch.ptx_serves(wanted.capability)
                };
                runs && (wanted.scope == Scope::Plain || arch == wanted)
            })
        })
    };
    let own = target_list::parse(written).unwrap_or_default();
    let is_met = |item: &Item| match item {
        _ if own.contains(item) => true,
        Item::Target(Target::Nvidia(arch), code) => serves(*arch, *code),
        Item::Native => {
            let gpus = gpus::local(env);
            !gpus.is_empty() && gpus.iter().all(|gpu| serves(Arch::plain(*gpu), Code::Real))
        }
        _ => false,
    };
    let is_unmet = !target_list::parse(&text).is_ok_and(|items| items.iter().all(is_met));
    is_unmet.then(|| {
        format!(
            "{variable}={text} asks for more than its targets, {}",
            list(targets.iter().map(|(target, _)| target))
        )
    })
}

impl BuildTargets {
    /// The list that the script names, for a module that requires nothing.
    pub fn declared(&self, session: &Session) -> Result<Vec<(Target, Code)>> {
        let vendors: &[_] = if session.toolkit_if_used().is_some() {
            &[Vendor::Nvidia, Vendor::Amd]
        } else {
            &[Vendor::Amd]
        };
        Ok(self.declared.expand(Capability(0), vendors, session)?.into_iter().collect())
    }

    pub(super) fn resolve(build: &Build, session: &Session) -> Result<Self> {
        let env = &session.env;
        let from_env = list_from_env(env).filter(|_| session.goal == Goal::Use);
        let usage = if from_env.is_some() { Use::Declared } else { Use::Built };
        let declared = match &build.options.archs {
            Some(text) => List::read(&format!("archs({text:?})"), text, usage, session)?,
            None => List { portable: true, ..List::default() },
        };
        let effective = match &from_env {
            Some((name, text)) => List::read(&format!("{name}={text}"), text, Use::Built, session)?,
            None => declared.clone(),
        };
        let narrows = from_env.is_none()
            && session.goal == Goal::Use
            && build.options.archs.is_none()
            && env.is_unoptimised()
            && !env.is_cross();
        let narrow_to = if narrows { gpus::local(env) } else { Vec::new() };
        Ok(Self { declared, effective, narrow_to })
    }

    pub fn for_module(
        &self,
        module: &Module,
        source: &Source,
        vendors: &[Vendor],
        select: &Select,
        session: &Session,
    ) -> Result<Targets> {
        let setting = module
            .options
            .archs
            .as_ref()
            .map_or(source.path.display().to_string(), |text| format!("archs({text:?})"));
        let (floor, own) = requirement(module, source, &setting, session)?;
        let written = own.as_ref().unwrap_or(&self.declared);
        let all = written.expand(floor, vendors, session)?;
        let required = match selected(select, &all, written)? {
            Some(one) => Some(one),
            None => own.is_some().then(|| all.clone()),
        };
        let (built, requirement) = match &required {
            Some(required) => (
                self.filter(required),
                Some(required.keys().map(Target::to_string).collect::<Vec<_>>().join(" or ")),
            ),
            None => {
                let built = self.narrow(self.effective.expand(floor, vendors, session)?, session);
                (built, (floor.0 > 0).then(|| format!("sm_{} or later", floor.0)))
            }
        };
        let mut declared: BTreeSet<_> = all.into_keys().chain(built.keys().cloned()).collect();
        if declared.is_empty() {
            if own.is_some() || !vendors.contains(&Vendor::Nvidia) {
                let example = if vendors.contains(&Vendor::Nvidia) { "90" } else { "gfx90a" };
                let problem = format!(
                    "no target in the list can compile {}. Name one that can, as in `archs({example:?})`",
                    source.path.display()
                );
                return Err(Error::setting(setting, problem));
            }
            // Nothing is built, but the API still needs a target to be read from.
            let lowest = session
                .toolkit()?
                .capabilities
                .iter()
                .find(|known| **known >= floor.max(Capability(PORTABLE[0])));
            declared.insert(Target::Nvidia(Arch::plain(*lowest.unwrap_or(&floor))));
        }
        if declared.iter().any(|target| target.nvidia().is_some()) {
            let toolkit = session.toolkit()?;
            let is_known = |target: &Target| target.nvidia().is_none_or(|arch| toolkit.knows(arch));
            let only_hope = declared.first().filter(|_| !declared.iter().any(is_known));
            if let Some(unknown) = built.keys().chain(only_hope).find(|target| !is_known(target)) {
                return Err(Error::setting(setting, lacks(toolkit, unknown)));
            }
            declared.retain(is_known);
        }
        Ok(Targets { built, declared, requirement })
    }

    /// The required targets that this build's list asks for.
    fn filter(&self, required: &TargetSet) -> TargetSet {
        let gpus =
            if self.effective.portable { self.narrow_to.clone() } else { self.effective.gpus() };
        if self.effective.portable && gpus.is_empty() {
            return required.clone();
        }
        let mut kept = required.clone();
        kept.retain(|target, _| {
            target.nvidia().is_none()
                && (self.effective.portable || self.effective.position(target).is_some())
        });
        // For each GPU, those whose machine code runs on it, or else the nearest whose PTX does.
        let members =
            || required.iter().filter_map(|(target, code)| Some((target.nvidia()?, *code)));
        for gpu in gpus {
            let native: Vec<_> = members().filter(|(arch, _)| arch.cubin_serves(gpu)).collect();
            let fallback = members()
                .rfind(|(arch, code)| native.is_empty() && code.has_ptx() && arch.ptx_serves(gpu));
            kept.extend(
                native.into_iter().chain(fallback).map(|(arch, code)| (Target::Nvidia(arch), code)),
            );
        }
        kept
    }

    fn narrow(&self, all: TargetSet, session: &Session) -> TargetSet {
        // GPUs too old for `portable` say nothing about where the program will run.
        if self.narrow_to.iter().all(|gpu| gpu.0 < PORTABLE[0]) {
            return all;
        }
        let nearest = self.narrow_to.iter().filter_map(|&gpu| {
            let arch = Arch::nearest(all.keys().filter_map(Target::nvidia), gpu)?;
            warn_if_compiled_at_load(arch, gpu, session);
            Some((Target::Nvidia(arch), Code::Both))
        });
        nearest.collect()
    }
}

/// The lowest target that the module accepts, and its own list if it has one.
fn requirement(
    module: &Module,
    source: &Source,
    setting: &str,
    session: &Session,
) -> Result<(Capability, Option<List>)> {
    let mut floor = Capability(0);
    if let Some(text) = &module.min_arch {
        let arch =
            Arch::parse(&text.trim().to_lowercase()).filter(|arch| arch.scope == Scope::Plain);
        let problem = "give one plain target, such as `80`. For one like `90a`, use `archs`";
        floor =
            arch.ok_or_else(|| Error::setting(format!("min_arch({text:?})"), problem))?.capability;
    }
    let mut own = module
        .options
        .archs
        .as_ref()
        .map(|text| List::read(setting, text, Use::Declared, session))
        .transpose()?;
    if source.language == Language::Ptx {
        let arch = ptx::header(&source.content)
            .map_err(|problem| Error::in_source(&source.path, problem))?
            .target;
        floor = floor.max(arch.capability);
        if arch.scope != Scope::Plain {
            own.get_or_insert(List {
                portable: false,
                targets: vec![(Target::Nvidia(arch), Code::Both)],
            });
        }
    }
    Ok((floor, own))
}

/// The one target that is selected, if one is.
fn selected(select: &Select, all: &TargetSet, written: &List) -> Result<Option<TargetSet>> {
    let mut ordered: Vec<_> = all.iter().collect();
    ordered.sort_by_key(|(target, _)| written.position(target).unwrap_or(usize::MAX));
    let chosen = match select {
        Select::All => return Ok(None),
        Select::First => ordered.first(),
        Select::Index(index) => ordered.get(*index),
        Select::Target(name) => {
            let name = name.trim().to_lowercase();
            ordered.iter().find(|(target, _)| {
                **target == Arch::parse(&name).map_or(Target::Amd(name.clone()), Target::Nvidia)
            })
        }
    };
    let problem = || {
        format!("there is no such target among {}", list(ordered.iter().map(|(target, _)| target)))
    };
    let (target, code) =
        chosen.ok_or_else(|| Error::setting(format!("select(Select::{select:?})"), problem()))?;
    Ok(Some([((*target).clone(), **code)].into()))
}
