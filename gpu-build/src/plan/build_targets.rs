//! Decides which targets a module or library is built for, and which ones its API covers.

use std::path::Path;

use model::error::{self, Result};
use model::language::{Reach, Vendors};
use model::target::{Arch, Capability, Code, Scope, Target, Targets, Vendor};
use model::text::list;
use services::toolkit::gpus;

use super::list::{
    LOWEST_PORTABLE, List, Machine, TargetSet, Use, lacks, warn_if_compiled_at_load,
};
use super::{Goal, env_archs};
use crate::settings::Select;

#[derive(Clone)]
pub(super) struct BuildTargets<'a> {
    pub machine: Machine<'a>,
    /// The list of the build script, which decides the API.
    declared: List,
    /// That list, or the environment's in its place. It decides what is built.
    effective: List,
    /// The local GPUs, where they narrow `portable`.
    narrow_to: Vec<Capability>,
    /// Whether the list in effect is only a default, which leaves a module's own list whole.
    is_default: bool,
}

/// What a module or a library asks of its targets.
#[derive(Clone, Copy)]
pub(super) struct Demands<'a> {
    /// Its first source, for messages.
    pub source: &'a Path,
    pub reach: Reach,
    /// Its own list, which the build's can only filter.
    pub archs: Option<&'a str>,
    pub min_arch: Option<&'a str>,
    pub select: &'a Select,
}

impl Demands<'_> {
    /// What a message blames.
    fn setting(&self) -> String {
        match self.archs {
            Some(text) => format!("archs({text:?})"),
            None => self.source.display().to_string(),
        }
    }

    fn vendors(&self) -> &'static [Vendor] {
        match self.reach.vendors {
            Vendors::Amd => &[Vendor::Amd],
            Vendors::Nvidia => &[Vendor::Nvidia],
            Vendors::NvidiaUnlessNamed if self.archs.is_none() => &[Vendor::Nvidia],
            Vendors::NvidiaUnlessNamed | Vendors::Both => &[Vendor::Nvidia, Vendor::Amd],
        }
    }

    /// The lowest NVIDIA target that it accepts.
    fn floor(&self) -> Result<Capability> {
        let Some(text) = self.min_arch else { return Ok(self.reach.floor) };
        let problem = "give one plain target, such as `80`. For one like `90a`, use `archs`";
        match Arch::parse(&text.trim().to_lowercase()) {
            Some(Arch { capability, scope: Scope::Plain }) => Ok(capability.max(self.reach.floor)),
            _ => Err(error::setting(format!("min_arch({text:?})"), problem)),
        }
    }

    fn own_list(&self, machine: Machine) -> Result<Option<List>> {
        if let Some(text) = self.archs {
            return List::read(&self.setting(), text, Use::Declared, machine).map(Some);
        }
        let only =
            |arch| List { portable: false, targets: vec![(Target::Nvidia(arch), Code::Both)] };
        Ok(self.reach.only.map(only))
    }
}

impl<'a> BuildTargets<'a> {
    /// Makes empty lists, for a build in which nothing has targets.
    pub fn none(machine: Machine<'a>) -> Self {
        let (declared, effective) = Default::default();
        Self { machine, declared, effective, narrow_to: Vec::new(), is_default: false }
    }

    /// Reads the lists. `archs` is the build script's.
    pub fn resolve(archs: Option<&str>, machine: Machine<'a>) -> Result<Self> {
        let Machine { goal, env, .. } = machine;
        let from_env = env_archs::from_env(archs, env).filter(|_| goal == Goal::Use);
        let usage = if from_env.is_some() { Use::Declared } else { Use::Built };
        let declared = match archs {
            Some(text) => List::read(&format!("archs({text:?})"), text, usage, machine)?,
            None => List { portable: true, ..List::default() },
        };
        let effective = match &from_env {
            Some((name, text)) => List::read(&format!("{name}={text}"), text, Use::Built, machine)?,
            None => declared.clone(),
        };
        // A debug build for this machine, where nobody named a target, is only for development.
        let is_unnamed = from_env.is_none() && archs.is_none();
        let narrows = is_unnamed && goal == Goal::Use && env.is_unoptimised() && !env.is_cross();
        let narrow_to = if narrows { gpus::local(env) } else { Vec::new() };
        let is_default = from_env.as_ref().is_some_and(|(name, _)| *name == env_archs::DEFAULT);
        let origin = match (from_env, archs) {
            (Some((name, text)), _) => format!("{name}={text}"),
            (None, Some(text)) => format!("archs({text:?})"),
            _ if narrow_to.is_empty() => "the default, `portable`".to_owned(),
            _ => "this machine's GPUs, since the build is not optimised".to_owned(),
        };
        env.note_choice("the target list".into(), &origin);
        Ok(Self { machine, declared, effective, narrow_to, is_default })
    }

    /// Returns these targets as they would be on a machine without GPUs.
    pub fn unnarrowed(&self) -> Self {
        Self { narrow_to: Vec::new(), ..self.clone() }
    }

    /// The script's list, for a module that demands nothing.
    pub fn declared(&self) -> Result<Vec<(Target, Code)>> {
        Ok(self.expand(&self.declared)?.into_iter().collect())
    }

    /// Lists the targets that are built for a module that demands nothing.
    pub fn built(&self) -> Result<Vec<Target>> {
        Ok(self.narrow(self.expand(&self.effective)?).into_keys().collect())
    }

    /// Whether the list in effect has NVIDIA targets, and so needs the toolkit.
    pub fn needs_toolkit(&self) -> bool {
        self.effective.portable || !self.effective.gpus().is_empty()
    }

    /// NVIDIA's targets are left out if the build has needed no toolkit.
    fn expand(&self, list: &List) -> Result<TargetSet> {
        let toolkit = self.machine.toolkit;
        let vendors: &[_] = match toolkit.if_used() {
            Some(_) => &[Vendor::Nvidia, Vendor::Amd],
            None => &[Vendor::Amd],
        };
        list.expand(Capability(0), vendors, toolkit)
    }

    /// Unlike [`meet`](Self::meet), it does not fail for a target that is demanded and not built.
    pub fn has_nvidia_target_for(&self, demands: &Demands) -> Result<bool> {
        let toolkit = self.machine.toolkit;
        let floor = demands.floor()?;
        let built = match demands.own_list(self.machine)? {
            Some(own) => self.filter(&own.expand(floor, &[Vendor::Nvidia], toolkit)?),
            None => self.effective.expand(floor, &[Vendor::Nvidia], toolkit)?,
        };
        Ok(!built.is_empty())
    }

    /// Chooses the targets that meet a module's or a library's demands.
    pub fn meet(&self, demands: &Demands) -> Result<Targets> {
        let toolkit = self.machine.toolkit;
        let floor = demands.floor()?;
        let vendors = demands.vendors();
        let own = demands.own_list(self.machine)?;
        let written = own.as_ref().unwrap_or(&self.declared);
        let all = written.expand(floor, vendors, toolkit)?;
        let required =
            selected(demands.select, &all, written)?.or(own.is_some().then(|| all.clone()));

        let mut targets = Targets::default();
        if let Some(required) = &required {
            targets.built = self.filter(required);
            let names: Vec<_> = required.keys().map(Target::to_string).collect();
            targets.requirement = Some(names.join(" or "));
        } else {
            targets.built = self.narrow(self.effective.expand(floor, vendors, toolkit)?);
            targets.requirement = (floor.0 > 0).then(|| format!("sm_{} or later", floor.0));
        }
        targets.declared.extend(all.keys().chain(targets.built.keys()).cloned());

        if targets.declared.is_empty() {
            let has_nvidia = vendors.contains(&Vendor::Nvidia);
            if own.is_some() || !has_nvidia {
                let example = if has_nvidia { "90" } else { "gfx90a" };
                let problem = format!(
                    "no target in the list can compile {}. Name one that can, as in `archs({example:?})`",
                    demands.source.display()
                );
                return Err(error::setting(demands.setting(), problem));
            }
            // Nothing is built, but the API still needs a target to be read from.
            let mut known = toolkit.get()?.capabilities.iter().copied();
            let lowest = known.find(|known| *known >= floor.max(LOWEST_PORTABLE)).unwrap_or(floor);
            targets.declared.insert(Target::Nvidia(Arch::plain(lowest)));
        }
        self.drop_unknown(&mut targets, demands)?;
        Ok(targets)
    }

    /// A target that the toolkit does not know is an error if it must be built, or if no other is
    /// left to read the API from.
    fn drop_unknown(&self, targets: &mut Targets, demands: &Demands) -> Result<()> {
        if !targets.declares(Vendor::Nvidia) {
            return Ok(());
        }
        let toolkit = self.machine.toolkit.get()?;
        let is_known = |target: &Target| target.nvidia().is_none_or(|arch| toolkit.knows(arch));
        let last_resort =
            targets.declared.first().filter(|_| !targets.declared.iter().any(is_known));
        if let Some(unknown) = targets.built.keys().find(|target| !is_known(target)).or(last_resort)
        {
            return Err(error::setting(demands.setting(), lacks(toolkit, unknown)));
        }
        targets.declared.retain(is_known);
        Ok(())
    }

    /// The required targets that this build's list asks for.
    fn filter(&self, required: &TargetSet) -> TargetSet {
        let is_portable = self.effective.portable;
        let gpus = if is_portable { self.narrow_to.clone() } else { self.effective.gpus() };
        if self.is_default || (is_portable && gpus.is_empty()) {
            return required.clone();
        }
        let mut kept = TargetSet::new();
        let mut of_nvidia = Vec::new();
        for (target, &code) in required {
            if let Some(arch) = target.nvidia() {
                of_nvidia.push((arch, code));
            } else if is_portable
                || self.effective.targets.iter().any(|(gpu, _)| runs_on(target, gpu))
            {
                kept.insert(target.clone(), code);
            }
        }
        // Each GPU keeps those whose machine code runs on it, or else the nearest whose PTX does.
        for gpu in gpus {
            let mut serving = of_nvidia.clone();
            serving.retain(|(arch, _)| arch.cubin_serves(gpu));
            if serving.is_empty() {
                serving.extend(
                    of_nvidia.iter().rfind(|(arch, code)| code.has_ptx() && arch.ptx_serves(gpu)),
                );
            }
            kept.extend(serving.into_iter().map(|(arch, code)| (Target::Nvidia(arch), code)));
        }
        kept
    }

    /// For each local GPU, the nearest of these targets.
    fn narrow(&self, all: TargetSet) -> TargetSet {
        // GPUs too old for `portable` say nothing about where the program will run.
        if self.narrow_to.iter().all(|gpu| *gpu < LOWEST_PORTABLE) {
            return all;
        }
        let mut nearest = TargetSet::new();
        for &gpu in &self.narrow_to {
            if let Some(arch) = Arch::nearest(all.keys().filter_map(Target::nvidia), gpu) {
                warn_if_compiled_at_load(arch, gpu, self.machine.env);
                nearest.insert(Target::Nvidia(arch), Code::Both);
            }
        }
        nearest
    }
}

/// Whether the code for one of AMD's targets runs on the GPUs that another names.
fn runs_on(target: &Target, gpu: &Target) -> bool {
    matches!((target, gpu), (Target::Amd(target), Target::Amd(gpu)) if model::amd::serves(target, gpu))
}

/// The one target that is selected, if one is.
fn selected(select: &Select, all: &TargetSet, written: &List) -> Result<Option<TargetSet>> {
    // Those that were written out come first, in their order, and then those of `portable`.
    let mut ordered = Vec::new();
    for target in written.targets.iter().map(|(target, _)| target).chain(all.keys()) {
        if all.contains_key(target) && !ordered.contains(&target) {
            ordered.push(target);
        }
    }
    let chosen = match select {
        Select::All => return Ok(None),
        Select::First => ordered.first(),
        Select::Index(index) => ordered.get(*index),
        Select::Target(name) => {
            let named = Target::named(name);
            ordered.iter().find(|target| ***target == named)
        }
    };
    let Some(&target) = chosen else {
        let problem = format!("there is no such target among {}", list(&ordered));
        return Err(error::setting(format!("select(Select::{select:?})"), problem));
    };
    let mut one = TargetSet::new();
    one.insert(target.clone(), all[target]);
    Ok(Some(one))
}
