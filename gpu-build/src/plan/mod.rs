//! Planning: settings, variables and the toolkit become modules and libraries, each with its targets.
//!
//! It has two steps. [`request`] finds the sources and layers their settings, which needs no
//! toolkit, so a bundle can be compared with its result. [`plan`] then decides what is built.
//! Everything that can be refused without running a compiler is refused here, all at once.

mod build_targets;
mod check;
mod env_archs;
mod flag_table;
mod flags;
mod instances;
mod ir_options;
mod languages;
mod library;
mod link_flags;
mod list;
mod module;
mod options;
mod request;
mod scan;
mod signature;
mod sources;
mod target_list;

use model::error::{self, Result, gather};
use model::language::Production;
use model::options::Checkout;
use model::target::{Capability, Code, Target};
use services::env::Env;
use services::out_dir::OutDir;
use services::toolkit::Finder;

use build_targets::BuildTargets;
#[cfg(feature = "cli")]
pub(crate) use env_archs::from_env as archs_from_env;
pub(crate) use env_archs::unmet_archs;
pub(crate) use languages::Languages;
pub(crate) use library::PlannedLibrary;
use list::Machine;
pub(crate) use module::PlannedModule;
#[cfg(feature = "cli")]
pub(crate) use options::host_compiler_from_env;
pub(crate) use request::{ModuleRequest, Request, request};
#[cfg(feature = "__fuzz")]
pub(crate) use target_list::parse as parse_target_list;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Use,
    /// The result goes into a bundle, so nothing about this machine may shape it.
    Export,
}

/// What reading the settings depends on, before any toolkit is needed.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub goal: Goal,
    pub languages: &'a Languages,
    pub env: &'a Env,
    pub out_dir: &'a OutDir,
}

pub(crate) struct Plan {
    pub modules: Vec<PlannedModule>,
    pub libraries: Vec<PlannedLibrary>,
    /// For an export: the build's own list with its keywords expanded, if anything uses it.
    pub declared: Vec<(Target, Code)>,
    /// The lowest NVIDIA target of the list in effect, whichever GPUs this machine has.
    pub lowest: Option<Capability>,
}

impl Plan {
    /// Lists the git checkouts that must be fetched before anything is compiled.
    pub fn checkouts(&self) -> Vec<&Checkout> {
        let modules = self.modules.iter().map(|module| &module.plan.options);
        let libraries = self.libraries.iter().filter(|one| !one.plan.targets.built.is_empty());
        let options = modules.chain(libraries.map(|library| &library.plan.options));
        options.flat_map(|options| &options.checkouts).collect()
    }
}

/// Decides what is built. `archs` is the build's target list, as it was written.
pub(crate) fn plan(
    Request { modules, libraries }: Request,
    archs: Option<&str>,
    context: Context,
    toolkit: &Finder,
) -> Result<Plan> {
    let Context { goal, languages, env, .. } = context;
    let machine = Machine { goal, env, toolkit };
    let needs_targets = !libraries.is_empty()
        || modules.iter().any(|module| module.profile.production == Production::Compiled);
    // Reading a list may need the toolkit, which a build that only embeds files does without.
    let targets = if needs_targets {
        BuildTargets::resolve(archs, machine)?
    } else {
        BuildTargets::none(machine)
    };

    let modules = gather(modules.into_iter().map(|one| module::plan(one, languages, &targets)));
    let libraries = gather(libraries.into_iter().map(|one| library::plan(one, &targets)));
    let (modules, libraries) = error::both(modules, libraries)?;
    let declared = if goal == Goal::Export { targets.declared()? } else { Vec::new() };
    let lowest = lowest_of(&targets.unnarrowed().built()?);

    Ok(Plan { modules, libraries, declared, lowest })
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

/// Finds the lowest NVIDIA target.
pub(crate) fn lowest_of<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Option<Capability> {
    targets.into_iter().filter_map(Target::nvidia).map(|arch| arch.capability).min()
}
