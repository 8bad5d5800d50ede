//! Planning: settings, variables and the toolkit become modules and libraries, each with its targets.
//!
//! It has two steps. [`request`] finds the sources and layers their settings, which needs no
//! toolkit, so a bundle can be compared with its result. [`plan`] then decides what is built.
//! Everything that can be refused without running a compiler is refused here, all at once.

mod build_targets;
mod check;
mod flag_table;
mod flags;
mod instances;
mod ir_options;
mod languages;
mod library;
mod list;
mod module;
mod options;
mod request;
mod scan;
mod signature;
mod sources;
mod target_list;
mod wish;

use model::error::{self, Result, gather};
use model::language::Production;
use model::options::Checkout;
use model::target::{Capability, Code, Target};
use services::env::Env;
use services::toolkit::Finder;

use build_targets::BuildTargets;
pub(crate) use languages::Languages;
pub(crate) use library::PlannedLibrary;
use list::Machine;
pub(crate) use module::PlannedModule;
pub(crate) use request::{ModuleRequest, Request, request};
#[cfg(feature = "__fuzz")]
pub(crate) use target_list::parse as parse_target_list;
pub(crate) use wish::unmet_wish;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Use,
    /// The result goes into a bundle, so nothing about this machine may shape it.
    Export,
}

pub(crate) struct Plan {
    pub modules: Vec<PlannedModule>,
    pub libraries: Vec<PlannedLibrary>,
    /// For an export: the build's own list with its keywords expanded, if anything uses it.
    pub declared: Vec<(Target, Code)>,
    /// The lowest NVIDIA target of the list in effect, whichever GPUs this machine has.
    pub lowest: Option<Capability>,
    /// Each `max_jobs`, with the module or library that it is for. `None` is the build.
    pub job_limits: Vec<(Option<String>, usize)>,
}

impl Plan {
    /// Those that have to be there before anything is compiled.
    pub fn checkouts(&self) -> Vec<&Checkout> {
        let mut checkouts = Vec::new();
        for module in &self.modules {
            checkouts.extend(&module.plan.options.checkouts);
        }
        for library in self.libraries.iter().filter(|one| !one.plan.targets.built.is_empty()) {
            checkouts.extend(&library.plan.options.checkouts);
        }
        checkouts
    }
}

pub(crate) fn plan(
    request: Request,
    languages: &Languages,
    env: &Env,
    toolkit: &Finder,
) -> Result<Plan> {
    let Request { modules, libraries, archs, max_jobs, goal } = request;
    let machine = Machine { goal, env, toolkit };
    let needs_targets = !libraries.is_empty()
        || modules.iter().any(|module| module.profile.production == Production::Compiled);
    // Reading a list may need the toolkit, which a build that only embeds files does without.
    let targets = if needs_targets {
        BuildTargets::resolve(archs.as_deref(), machine)?
    } else {
        BuildTargets::none(machine)
    };

    let modules = gather(modules.into_iter().map(|one| module::plan(one, languages, &targets)));
    let libraries = gather(libraries.into_iter().map(|one| library::plan(one, &targets)));
    let (modules, libraries) = error::both(modules, libraries)?;
    let declared = if goal == Goal::Export { targets.declared()? } else { Vec::new() };
    let lowest = lowest_of(&targets.unnarrowed().built()?);

    let mut job_limits = Vec::from_iter(max_jobs.map(|most| (None, most)));
    let all_settings = modules.iter().map(|module| &module.settings);
    for settings in all_settings.chain(libraries.iter().map(|library| &library.settings)) {
        let most = settings.own.options.max_jobs;
        job_limits.extend(most.map(|most| (Some(settings.path.join("::")), most)));
    }
    Ok(Plan { modules, libraries, declared, lowest, job_limits })
}

/// The targets that a module without demands is built for, and [`Plan::lowest`].
pub(crate) fn targets_alone(
    archs: Option<&str>,
    goal: Goal,
    env: &Env,
    toolkit: &Finder,
) -> Result<(Vec<Target>, Option<Capability>)> {
    let targets = BuildTargets::resolve(archs, Machine { goal, env, toolkit })?;
    if targets.needs_toolkit() {
        toolkit.get()?;
    }
    Ok((targets.built()?, lowest_of(&targets.unnarrowed().built()?)))
}

/// The lowest of NVIDIA's.
pub(crate) fn lowest_of<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Option<Capability> {
    targets.into_iter().filter_map(Target::nvidia).map(|arch| arch.capability).min()
}
