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
use model::plan::LibraryPlan;
use model::target::{Code, Target};
use services::env::Env;
use services::toolkit::Finder;

use build_targets::BuildTargets;
pub(crate) use languages::Languages;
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
    pub libraries: Vec<LibraryPlan>,
    /// For an export: the build's own list with its keywords expanded, if any module uses it.
    pub declared: Vec<(Target, Code)>,
}

pub(crate) fn plan(
    request: Request,
    languages: &Languages,
    env: &Env,
    toolkit: &Finder,
) -> Result<Plan> {
    let Request { modules, libraries, archs, goal } = request;
    let machine = Machine { goal, env, toolkit };
    let modules_need_targets =
        modules.iter().any(|module| module.profile.production == Production::Compiled);
    // Reading a list may need the toolkit, which a build that only embeds files does without.
    let targets = if modules_need_targets || !libraries.is_empty() {
        BuildTargets::resolve(archs.as_deref(), machine)?
    } else {
        BuildTargets::none(machine)
    };

    let modules = gather(modules.into_iter().map(|one| module::plan(one, languages, &targets)));
    let libraries = gather(libraries.into_iter().map(|one| library::plan(one, &targets)));
    let (modules, libraries) = error::both(modules, libraries)?;
    let is_recorded = goal == Goal::Export && modules_need_targets;
    let declared = if is_recorded { targets.declared()? } else { Vec::new() };
    Ok(Plan { modules, libraries, declared })
}
