//! Builds one module: its language compiles it, and the result is described and packaged.

use compile::{Objects, Output, Services, lang, package};
use model::binary::Binary;
use model::compiled::Compiled;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::interface::{Interface, SpillBytes};
use model::paths;
use model::plan::ModulePlan;
use model::target::Target;
use reflect::Facts;
use services::cache::{Cache, Key};
use services::env::Env;
use services::files;
use services::out_dir::OutDir;

use super::{Summary, custom};
use crate::plan::PlannedModule;
use crate::settings::Spills;

pub(super) struct Built {
    pub binary: Binary,
    pub summary: Summary,
    /// All that was read for it.
    pub inputs: Inputs,
}

pub(super) fn build(module: &PlannedModule, services: Services) -> Result<Built> {
    let cache = &services.cache.for_one_owner();
    let services = Services { cache, ..services };
    let env = services.env;
    let plan = &module.plan;
    let output = lang::of(plan.source()).compile(plan, services)?;
    let Output { objects, views, facts, mut inputs, diagnostics, notes } = output;
    for warning in &diagnostics.warnings {
        env.warn(warning);
    }
    let compiled = match &objects {
        Objects::Compiled(all) => Some(all),
        Objects::ReadyMade(..) => None,
    };
    if let Some(all) = compiled.filter(|_| plan.options.intermediates.are_kept) {
        keep_intermediates(plan, all, services.out_dir)?;
    }

    let mut interface = Interface::default();
    if plan.options.has_launchers {
        interface = reflect::merge(plan, &views, &facts)?;
        if let Some(hints) = &mut interface.hints {
            let as_compiled = views.iter().find_map(|(_, view)| view.is_char_unsigned);
            hints.is_char_unsigned = as_compiled.unwrap_or_else(|| env.is_char_unsigned());
        }
        add_launchers(&mut interface, services.cache)?;
        if compiled.is_some() && !views.is_empty() {
            warn_if_empty(plan, &interface, env);
        }
    }
    interface.checked = reflect::contracts::bind(&interface, &module.contracts)?;
    let policy = module.settings.options.spills.unwrap_or_default();
    if compiled.is_some() && policy != Spills::Allow {
        let kernels = spilling(plan, &facts, &interface);
        if policy == Spills::Deny && !kernels.is_empty() {
            return Err(error::spills(kernels));
        }
        kernels.iter().for_each(|line| env.warn(line));
    }
    let mut package = package::package(plan, &objects, services)?;
    package.custom = custom::compile(module, &mut inputs, services)?;
    inputs.extend(cache.hidden_inputs());
    env.watch_inputs(&inputs);

    let has_nvidia_code = compiled.is_some_and(|all| all.iter().any(|one| one.ptx.is_some()));
    let toolkit = services.toolkit.if_used().filter(|_| has_nvidia_code);
    let binary = Binary {
        path: plan.path.clone(),
        source: paths::shown(&plan.source().path),
        formats: plan.formats.clone(),
        section: plan.section.clone(),
        requirement: plan.targets.requirement.clone(),
        toolkit: toolkit.map(|toolkit| toolkit.release),
        interface,
        package,
        rust_crate: plan.source().rust_crate.as_ref().and_then(|one| one.required_in_host()),
    };
    let summary = Summary::of_module(&binary, notes, diagnostics.log_for_report());
    Ok(Built { binary, summary, inputs })
}

/// Derives the generic launchers. They are cached, or a warm build would spend most of its time on symbols.
pub(super) fn add_launchers(interface: &mut Interface, cache: &Cache) -> Result<()> {
    let Some(hints) = &interface.hints else { return Ok(()) };
    let key = Key::new("launchers").with(&*interface);
    interface.launchers = cache.derived(key, || reflect::launchers::derive(interface, hints))?;
    Ok(())
}

fn keep_intermediates(plan: &ModulePlan, all: &[Compiled], out_dir: &OutDir) -> Result<()> {
    let folder = plan.options.intermediates.folder.clone().unwrap_or(out_dir.own("intermediates"));
    let stem = plan.name.replace(['/', '\\', ':'], "-");
    for compiled in all {
        let path = |extension: &str| folder.join(format!("{stem}.{}.{extension}", compiled.target));
        for (extension, bytes) in &compiled.intermediates {
            files::write(&path(extension), bytes)?;
        }
        for (format, bytes) in compiled.objects() {
            files::write(&path(format.name()), bytes)?;
        }
    }
    Ok(())
}

fn warn_if_empty(plan: &ModulePlan, interface: &Interface, env: &Env) {
    if interface.kernels.is_empty() {
        let source = plan.source();
        let cure = match source.rust_crate {
            Some(_) => "A kernel needs `#[kernel]`, and a generic one needs `instances` too",
            None => "A template needs `instances`; a file that is only included needs `exclude`",
        };
        env.warn(&format!("{} defines no kernels. {cure}", source.path.display()));
    }
}

/// Writes a line for each kernel and target that spills registers.
fn spilling(plan: &ModulePlan, facts: &[(Target, Facts)], interface: &Interface) -> Vec<String> {
    let mut lines = Vec::new();
    for (target, kernels) in facts {
        for (symbol, real) in kernels {
            let SpillBytes { stores, loads } = real.resources.spills.unwrap_or_default();
            if stores == 0 && loads == 0 {
                continue;
            }
            let kernel = interface.kernels.iter().find(|kernel| kernel.signature.symbol == *symbol);
            let name =
                kernel.map_or_else(|| formats::symbol::name(symbol), |kernel| kernel.name.clone());
            let place = match kernel.and_then(|kernel| kernel.signature.location.as_ref()) {
                Some(location) => location.to_string(),
                None => plan.source().path.display().to_string(),
            };
            lines.push(format!("{place}: `{name}` spills registers on {target}: {stores} bytes stored, {loads} bytes loaded"));
        }
    }
    lines
}
