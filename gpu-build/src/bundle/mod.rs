//! Prebuilt bundles: a build's modules in one file, with the recipe that they were made from.
//!
//! docs/prebuilt.md has the format. Whatever a release has written, every later one must read.

mod check;
pub(crate) mod file;
mod headers;
mod places;
mod recipe;
mod settings;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::binary::Binary;
use crate::cache::Blob;
use crate::env::Env;
use crate::error::{Error, Result, gather};
use crate::files;
use crate::plan::{self, Code, Request};
use crate::session::Session;
use crate::settings::Build;
use crate::target::Target;
use crate::toolkit::variables;
use recipe::Recipe;

/// More would bury the error.
const MAX_CHANGES_SHOWN: usize = 10;

/// All that a build would otherwise need a toolkit for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Contents {
    pub modules: Vec<Binary>,
    pub libdevice: Option<Blob>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Bundle {
    /// The build's target list, with its keywords expanded.
    targets: Vec<(Target, Code)>,
    /// One for each module.
    recipes: Vec<Recipe>,
    pub contents: Contents,
}

fn path(folder: &Path, session: &Session) -> PathBuf {
    session.env.shorten(&folder.join(format!("{}.gpubundle", session.name)))
}

/// Whether the user asks for a compile in spite of any bundle, as for a driver that is too old for it.
pub(crate) fn is_switched_off(env: &Env) -> Result<bool> {
    match env.var("GPU_BUILD_PREBUILT").map(|value| value.to_lowercase()).as_deref() {
        None | Some("on" | "1" | "true") => Ok(false),
        Some("off" | "0" | "false") => Ok(true),
        Some(other) => {
            Err(Error::setting(format!("GPU_BUILD_PREBUILT={other}"), "write `on` or `off`"))
        }
    }
}

/// The error says why the bundle cannot stand for this build.
pub(crate) fn load(
    folder: &Path,
    build: &Build,
    requests: &[Request],
    session: &Session,
) -> Result<Contents> {
    let (path, env) = (path(folder, session), &session.env);
    let package = Env::from_cargo("CARGO_PKG_NAME").unwrap_or("<package>".into());
    let fail = |problem: String| {
        Error::in_source(
            &path,
            format!(
                "{problem}\nTo write it, run `GPU_BUILD_EXPORT={package} cargo build` where there is a toolkit."
            ),
        )
    };
    env.watch_file(&path);
    let bytes =
        files::read(&path).map_err(|error| fail(format!("there is no bundle to use: {error}")))?;
    let bundle = file::read(&bytes).map_err(fail)?;

    let mut changes = Vec::new();
    for request in requests {
        match bundle.recipes.iter().find(|recipe| recipe.module == request.path) {
            Some(recipe) => changes.extend(recipe.changes(request, build, session)),
            None => changes.push(format!("the module `{}` is new", request.path.join("::"))),
        }
    }
    let gone = bundle
        .recipes
        .iter()
        .filter(|recipe| !requests.iter().any(|request| request.path == recipe.module));
    changes.extend(gone.map(|recipe| format!("the module `{}` is gone", recipe.module.join("::"))));
    if build.embed_libdevice && bundle.contents.libdevice.is_none() {
        changes.push("`embed_libdevice` is new".into());
    }
    if !bundle.targets.is_empty() {
        changes.extend(plan::unmet_wish(
            build.options.archs.as_deref().unwrap_or("portable"),
            &bundle.targets,
            env,
        ));
    }
    changes.extend(nvcc_variable(env).map(|name| format!("{name} gives nvcc flags")));
    if !changes.is_empty() {
        changes.sort();
        changes.dedup();
        if let Some(more @ 1..) = changes.len().checked_sub(MAX_CHANGES_SHOWN) {
            changes.splice(MAX_CHANGES_SHOWN.., [format!("and {more} more")]);
        }
        return Err(fail(format!(
            "the bundle does not match this build:\n  - {}",
            changes.join("\n  - ")
        )));
    }
    for module in &bundle.contents.modules {
        session.note(&module.name(), format!("the bundle {}", path.display()));
    }
    let Contents { modules, libdevice } = bundle.contents;
    Ok(Contents { modules, libdevice: libdevice.filter(|_| build.embed_libdevice) })
}

/// Writes the bundle, and gives its contents back.
pub(crate) fn export(
    folder: &Path,
    build: &Build,
    requests: &[Request],
    targets: Vec<(Target, Code)>,
    contents: Contents,
    session: &Session,
) -> Result<Contents> {
    if let Some(name) = nvcc_variable(&session.env) {
        return Err(Error::setting(
            name,
            "a bundle cannot depend on this machine's variables. Unset it, or move its flags into build.rs",
        ));
    }
    let recipes = gather(requests.iter().map(|request| Recipe::of(request, build, session)))?;
    let (mut bundle, path) = (Bundle { targets, recipes, contents }, path(folder, session));
    let bytes = file::write(&mut bundle).map_err(|problem| Error::in_source(&path, problem))?;
    files::remove_abandoned(folder);
    files::write(&path, &bytes)?;
    session.env.warn(&format!("exported {} ({} bytes)", path.display(), bytes.len()));
    Ok(bundle.contents)
}

/// A variable of nvcc's that does more than choose the host compiler, as conda's does.
fn nvcc_variable(env: &Env) -> Option<&'static str> {
    let mut names =
        ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].into_iter().chain(variables::OPTIONS);
    names.find(|name| {
        if *name == "NV_NVVM_VERSION" {
            return env.var(name).is_some();
        }
        let flags = env.var(name).unwrap_or_default();
        flags.split_whitespace().filter(|word| word.starts_with('-')).any(|flag| {
            let name = flag.trim_start_matches('-').split('=').next();
            !matches!(name, Some("ccbin" | "compiler-bindir" | "allow-unsupported-compiler"))
        })
    })
}
