//! The plan stage: settings, environment and toolkit become modules, each with its targets.
//!
//! Everything that can be refused without running a compiler is refused here, all at once.

mod flags;
mod sources;
mod target_list;
mod targets;

use std::collections::BTreeSet;

pub(crate) use flags::{CompileOptions, DebugInfo};
pub(crate) use sources::{Language, Source};
pub(crate) use target_list::Code;
pub(crate) use targets::Targets;

use crate::error::{Error, Result, gather};
use crate::session::{Label, Session};
use crate::settings::{Build, Format, Instance, Module, Spills};
use crate::target::Target;
use targets::BuildTargets;

#[derive(Debug)]
pub(crate) struct ModulePlan {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// `path`, joined with `::`.
    pub name: String,
    pub source: Source,
    pub options: CompileOptions,
    pub formats: BTreeSet<Format>,
    pub spills: Spills,
    pub instances: Vec<Instance>,
    pub targets: Targets,
}

impl ModulePlan {
    pub fn label<'a>(&'a self, target: Option<&'a Target>) -> Label<'a> {
        Label { module: &self.name, target }
    }

    /// A compiler's refusal of this module.
    pub fn failure(&self, target: Option<&Target>, output: String, hint: Option<String>) -> Error {
        let targets = target.iter().map(ToString::to_string).collect();
        Error::Compile { path: self.source.path.clone(), targets, output, hint }
    }
}

pub(crate) fn plan(build: &Build, session: &Session) -> Result<Vec<ModulePlan>> {
    let found = sources::collect(build, session)?;
    if found.is_empty() && build.embeds.is_empty() && !build.embed_libdevice {
        return Err(Error::NoSources { dir: None });
    }
    let needs_targets = found.iter().any(|found| !found.source.language.is_ready_made());
    let targets = needs_targets.then(|| BuildTargets::resolve(build, session)).transpose()?;
    let plain = Module::new(String::new());
    let mut modules = gather(found.into_iter().map(|found| {
        let module = found.module.unwrap_or(&plain);
        plan_module(build, module, found.path, found.source, targets.as_ref(), session)
    }))?;
    modules.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(modules)
}

fn plan_module(
    build: &Build,
    module: &Module,
    path: Vec<String>,
    source: Source,
    build_targets: Option<&BuildTargets>,
    session: &Session,
) -> Result<ModulePlan> {
    let options = build.options.under(&module.options);
    let formats: BTreeSet<_> =
        options.formats.clone().unwrap_or(vec![Format::Fatbin]).into_iter().collect();
    if formats.is_empty() {
        return Err(Error::setting("formats([])", "name at least one format"));
    }
    gather(module.instances.iter().map(|instance| check_instance(instance, &source)))?;
    let targets = match build_targets.filter(|_| !source.language.is_ready_made()) {
        Some(build_targets) => build_targets.for_module(module, &source, session)?,
        None => Targets::default(),
    };
    Ok(ModulePlan {
        name: path.join("::"),
        path,
        source,
        options: CompileOptions::resolve(&options, &session.env)?,
        formats,
        spills: options.spills.unwrap_or_default(),
        instances: module.instances.clone(),
        targets,
    })
}

fn check_instance(Instance { expression, rust_name }: &Instance, source: &Source) -> Result<()> {
    let problem = if source.language != Language::Cuda {
        format!("{} is not CUDA C++, so it has no templates", source.path.display())
    } else if expression.trim().is_empty() || expression.contains([';', '\n', '\r']) {
        "the expression must name one kernel, on one line, such as `gemm<128>`".into()
    } else if !is_identifier(rust_name) {
        "the Rust name must be an identifier".into()
    } else {
        return Ok(());
    };
    Err(Error::setting(format!("instantiate({expression:?}, {rust_name:?})"), problem))
}

pub(crate) fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(unicode_ident::is_xid_continue)
}
