//! When a build takes its modules from a bundle.

use std::path::PathBuf;

use compile::{Services, lang};
use model::error::{self, Error, Result};
use model::options::CompileOptions;
use services::env::Env;

use super::{Pipeline, Summary, module};
use crate::bundle::{self, Bundle, Contents};
use crate::plan::{self, Goal, ModuleRequest};

/// What a build's bundle has for it.
pub(super) enum Stored {
    /// The build has no bundle, or does not use it.
    None,
    /// Its modules match. Its libraries are compared later, one by one.
    Match(Box<Bundle>),
    /// It says why the bundle cannot stand for this build.
    Mismatch(Error),
}

/// Checks whether the user turned bundles off, for example because the driver is too old for one.
fn is_switched_off(env: &Env) -> Result<bool> {
    match env.var("GPU_BUILD_PREBUILT").map(|value| value.to_lowercase()).as_deref() {
        None | Some("on" | "1" | "true") => Ok(false),
        Some("off" | "0" | "false") => Ok(true),
        Some(text) => {
            Err(error::setting(format!("GPU_BUILD_PREBUILT={text}"), "write `on` or `off`"))
        }
    }
}

pub(super) fn path(Pipeline { build, services, .. }: &Pipeline) -> Result<PathBuf> {
    let Some(folder) = &build.prebuilt else {
        let problem = "there is no folder to write to. Call `prebuilt(path)` first";
        return Err(error::setting("export()", problem));
    };
    Ok(services.env.shorten(&folder.join(format!("{}.gpubundle", services.out_dir.name))))
}

pub(super) fn look_up(pipeline: &Pipeline, modules: &[ModuleRequest]) -> Result<Stored> {
    let Pipeline { build, goal, services, .. } = *pipeline;
    if goal == Goal::Use && (build.prebuilt.is_none() || is_switched_off(services.env)?) {
        return Ok(Stored::None);
    }
    // An export that has nowhere to go is refused here, before anything is compiled.
    let path = path(pipeline)?;
    if goal == Goal::Export {
        return Ok(Stored::None);
    }
    let mut bundle = match bundle::open(&path, services.env) {
        Ok(bundle) => bundle,
        Err(unreadable) => return Ok(Stored::Mismatch(unreadable)),
    };
    let mut changes = changes(pipeline, &bundle, modules);
    // Documentation launches nothing, and does without this check's compile.
    if changes.is_empty() && services.env.var("DOCS_RS").is_none() {
        changes = refusals(&bundle, modules, services);
    }
    if !changes.is_empty() {
        return Ok(Stored::Mismatch(bundle::mismatch(&path, changes)));
    }
    let contents = &mut bundle.contents;
    contents.libdevice.take_if(|_| !build.embed_libdevice);
    for one in &mut contents.modules {
        module::add_launchers(&mut one.interface, services.cache)?;
        let request = modules.iter().find(|request| request.settings.path == one.path);
        let contracts = request.map_or(&[][..], |request| &request.contracts);
        one.interface.checked = reflect::contracts::bind(&one.interface, contracts)?;
        one.rust_crate =
            request.and_then(|request| request.settings.rust_crate()?.required_in_host());
    }
    Ok(Stored::Match(bundle.into()))
}

/// Opens the bundle, unless a check that needs no sources already rules it out.
pub(super) fn likely_bundle(pipeline: &Pipeline) -> Result<Option<Bundle>> {
    let Pipeline { build, goal, services, .. } = *pipeline;
    let env = services.env;
    if goal == Goal::Export || build.prebuilt.is_none() || is_switched_off(env)? {
        return Ok(None);
    }
    let archs = build.options.archs.as_deref();
    let is_likely = |bundle: &Bundle| {
        !bundle.targets.is_empty()
            && bundle.was_made_for(archs)
            && plan::unmet_archs(archs, &bundle.targets, env).is_none()
    };
    Ok(bundle::open(&path(pipeline)?, env).ok().filter(is_likely))
}

/// Each way in which this build differs from the one that the bundle was made from.
fn changes(pipeline: &Pipeline, bundle: &Bundle, modules: &[ModuleRequest]) -> Vec<String> {
    let Pipeline { build, services: Services { env, .. }, .. } = *pipeline;
    // Options that cannot be used are reported by the compile, if it comes to one.
    let no_options = CompileOptions::default();
    let subjects = modules.iter().map(|module| {
        pipeline.subject(&module.settings, module.options.as_ref().unwrap_or(&no_options))
    });
    let mut changes = bundle.changes(&Vec::from_iter(subjects), env);
    if build.embed_libdevice && bundle.contents.libdevice.is_none() {
        changes.push("`embed_libdevice` is new".into());
    }
    if !bundle.targets.is_empty() {
        changes.extend(plan::unmet_archs(build.options.archs.as_deref(), &bundle.targets, env));
    }
    changes
}

/// Why their languages cannot use the bundle's modules here, although nothing has changed.
fn refusals(bundle: &Bundle, modules: &[ModuleRequest], services: Services) -> Vec<String> {
    let mut refusals = Vec::new();
    for ModuleRequest { settings, .. } in modules {
        let source = &settings.sources[0];
        for stored in bundle.contents.modules.iter().filter(|stored| stored.path == settings.path) {
            let accepted = lang::of(source).accept_stored(source, stored, services);
            refusals.extend(accepted.err().map(|refusal| refusal.to_string()));
        }
    }
    refusals
}

/// Summarises the modules that came from the bundle.
pub(super) fn summaries(pipeline: &Pipeline, contents: &Contents) -> Vec<Summary> {
    let note = path(pipeline).map(|path| format!("by the bundle {}", path.display()));
    let notes = Vec::from_iter(note);
    contents.modules.iter().map(|one| Summary::of_module(one, notes.clone(), Vec::new())).collect()
}
