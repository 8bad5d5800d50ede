//! The plan stage: settings, environment and toolkit become modules, each with its targets.
//!
//! Everything that can be refused without running a compiler is refused here, all at once.

mod check;
mod flags;
mod ir_options;
mod language;
mod library;
mod list;
mod macros;
mod module;
mod options;
mod request;
mod signature;
mod sources;
mod target_list;
mod targets;

use std::path::Path;

pub(crate) use flags::sets_optimiser_level;
pub(crate) use language::Language;
pub(crate) use library::LibraryPlan;
pub(crate) use macros::Macro;
pub(crate) use module::ModulePlan;
pub(crate) use options::{CompileOptions, DebugInfo, Link};
pub(crate) use request::{Request, Requests, requests};
pub(crate) use signature::Stated;
pub(crate) use sources::Source;
pub(crate) use target_list::Code;
pub(crate) use targets::{Targets, unmet_wish};

use crate::error::{Result, gather};
use crate::session::Session;
use crate::settings::Build;
use targets::BuildTargets;

#[cfg(feature = "__fuzz")]
pub(crate) fn is_target_list(text: &str) -> bool {
    target_list::parse(text).is_ok()
}

/// The plans of the modules, and the build's own target list.
pub(crate) fn modules(
    build: &Build,
    requests: &Requests,
    session: &Session,
) -> Result<(Vec<ModulePlan>, Option<BuildTargets>)> {
    let needs_targets =
        requests.modules.iter().any(|request| request.sources[0].language.has_targets());
    let targets = needs_targets.then(|| BuildTargets::resolve(build, session)).transpose()?;
    let plans =
        requests.modules.iter().map(|request| module::plan(request, targets.as_ref(), session));
    Ok((gather(plans)?, targets))
}

/// `c_header` is the header of `c_symbols`, which they may include.
pub(crate) fn libraries(
    build: &Build,
    requests: &Requests,
    c_header: Option<&Path>,
    session: &Session,
) -> Result<Vec<LibraryPlan>> {
    // docs.rs links nothing.
    if requests.libraries.is_empty() || session.env.var("DOCS_RS").is_some() {
        return Ok(Vec::new());
    }
    let targets = BuildTargets::resolve(build, session)?;
    let mut options = build.options.clone();
    options.includes.extend(c_header.and_then(Path::parent).map(Path::to_owned));
    gather(
        requests
            .libraries
            .iter()
            .map(|request| library::plan(&options, request, &targets, session)),
    )
}
