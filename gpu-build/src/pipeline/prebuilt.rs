//! When a build takes its modules from a bundle.

use std::path::PathBuf;

use compile::{Services, lang};
use model::error::{self, Error, Result};
use model::options::CompileOptions;
use services::env::Env;

use super::{Summary, module};
use crate::bundle::{self, Bundle, Contents, Subject};
use crate::plan::{self, Goal, ModuleRequest};
use crate::settings::Build;

/// What a build's bundle has for it.
pub(super) enum Stored {
    /// The build has no bundle, or does not use it.
    None,
    /// Its modules match. Its libraries are compared later, one by one.
    Match(Box<Bundle>),
    /// It says why the bundle cannot stand for this build.
    Mismatch(Error),
}

/// Whether the user asks for a compile in spite of any bundle, as for a driver that is too old for it.
fn is_switched_off(env: &Env) -> Result<bool> {
    match env.var("GPU_BUILD_PREBUILT").map(|value| value.to_lowercase()).as_deref() {
        None | Some("on" | "1" | "true") => Ok(false),
        Some("off" | "0" | "false") => Ok(true),
        Some(other) => {
            Err(error::setting(format!("GPU_BUILD_PREBUILT={other}"), "write `on` or `off`"))
        }
    }
}

pub(super) fn path(build: &Build, services: Services) -> Result<PathBuf> {
    let Some(folder) = &build.prebuilt else {
        return Err(error::setting(
            "export()",
            "there is no folder to write to. Call `prebuilt(path)` first",
        ));
    };
    Ok(services.env.shorten(&folder.join(format!("{}.gpubundle", services.out_dir.name))))
}

pub(super) fn look_up(
    build: &Build,
    goal: Goal,
    modules: &[ModuleRequest],
    services: Services,
) -> Result<Stored> {
    if goal == Goal::Use && (build.prebuilt.is_none() || is_switched_off(services.env)?) {
        return Ok(Stored::None);
    }
    // An export that has nowhere to go is refused here, before anything is compiled.
    let path = path(build, services)?;
    if goal == Goal::Export {
        return Ok(Stored::None);
    }
    let mut bundle = match bundle::open(&path, services.env) {
        Ok(bundle) => bundle,
        Err(unreadable) => return Ok(Stored::Mismatch(unreadable)),
    };
    let mut changes = changes(&bundle, build, modules, services);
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
        one.rust_crate =
            request.and_then(|request| request.settings.rust_crate()?.required_in_host());
    }
    Ok(Stored::Match(bundle.into()))
}

/// The bundle, if nothing speaks against it that can be known before the sources are.
pub(super) fn likely_bundle(
    build: &Build,
    goal: Goal,
    services: Services,
) -> Result<Option<Bundle>> {
    let env = services.env;
    if goal == Goal::Export || build.prebuilt.is_none() || is_switched_off(env)? {
        return Ok(None);
    }
    let archs = build.options.archs.as_deref();
    let is_likely = |bundle: &Bundle| {
        !bundle.targets.is_empty()
            && bundle.was_made_for(archs)
            && plan::unmet_wish(archs.unwrap_or("portable"), &bundle.targets, env).is_none()
    };
    Ok(bundle::open(&path(build, services)?, env).ok().filter(is_likely))
}

/// Each way in which this build differs from the one that the bundle was made from.
fn changes(
    bundle: &Bundle,
    build: &Build,
    modules: &[ModuleRequest],
    services: Services,
) -> Vec<String> {
    let Services { env, out_dir, .. } = services;
    let build_archs = build.options.archs.as_deref();
    // Options that cannot be used are reported by the compile, if it comes to one.
    let no_options = CompileOptions::default();
    let mut subjects = Vec::new();
    for module in modules {
        let options = module.options.as_ref().unwrap_or(&no_options);
        subjects.push(Subject::new(&module.settings, options, build_archs, env, out_dir));
    }
    let mut changes = bundle.changes(&subjects, env);
    if build.embed_libdevice && bundle.contents.libdevice.is_none() {
        changes.push("`embed_libdevice` is new".into());
    }
    if !bundle.targets.is_empty() {
        changes.extend(plan::unmet_wish(build_archs.unwrap_or("portable"), &bundle.targets, env));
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

/// For modules that came from the bundle.
pub(super) fn summaries(contents: &Contents, build: &Build, services: Services) -> Vec<Summary> {
    let note = Vec::from_iter(
        path(build, services).map(|path| format!("by the bundle {}", path.display())),
    );
    contents
        .modules
        .iter()
        .map(|module| Summary::of_module(module, note.clone(), Vec::new()))
        .collect()
}

/// docs.rs has no toolkit, and its log is all that a crate's author sees.
pub(super) fn with_docs_rs_advice(failure: Error, services: Services) -> Error {
    if services.env.var("DOCS_RS").is_none() || services.toolkit.get().is_ok() {
        return failure;
    }
    let problem = "docs.rs has no CUDA toolkit. Call `prebuilt(\"prebuilt\")`, and publish the bundle that `GPU_BUILD_EXPORT=<package> cargo build` writes";
    error::all(vec![error::setting("DOCS_RS", problem), failure])
}
