//! When a build writes its bundle, and what goes into it.

use compile::Services;
use model::error::{Result, gather};
use model::language::Ability;
use model::paths::folder_of;
use services::env::Env;
use services::files;

use super::{Modules, Pipeline, library, prebuilt};
use crate::bundle::{self, Bundle, Recipe, StoredLibrary, Subject};
use crate::plan::Plan;
use crate::settings::Build;

/// The variable reaches the scripts of dependencies too, so its value names the package.
pub(super) fn is_asked_for(build: &Build, env: &Env) -> bool {
    let is_this_package = |package| Some(package) == Env::from_cargo("CARGO_PKG_NAME");
    build.prebuilt.is_some() && env.var("GPU_BUILD_EXPORT").is_some_and(is_this_package)
}

/// Makes the recipes, and writes the bundle.
pub(super) fn save(
    pipeline: &Pipeline,
    plan: &Plan,
    Modules { contents, inputs, .. }: &Modules,
    compiled: &[library::Built],
) -> Result<()> {
    let Pipeline { started, services: Services { env, toolkit, .. }, .. } = *pipeline;
    bundle::refuse_variables(env)?;
    let toolkit = toolkit.if_used().map(|toolkit| &*toolkit.root);
    let recipes = gather(plan.modules.iter().zip(inputs).map(|(module, inputs)| {
        let subject = pipeline.subject(&module.settings, &module.plan.options);
        match module.profile.has(Ability::Imports) {
            true => Recipe::of_imports(&subject, inputs, started),
            false => Recipe::of(&subject, inputs.clone(), toolkit, started),
        }
    }))?;

    let subjects: Vec<_> = plan
        .libraries
        .iter()
        .map(|one| pipeline.subject(&one.settings, &one.plan.options))
        .collect();
    let mut libraries = gather(subjects.iter().zip(compiled).map(|(subject, built)| {
        let recipe = Recipe::of(subject, built.inputs.clone(), toolkit, started)?;
        Ok(StoredLibrary { host: env.target_triple(), recipe, archive: built.archive.clone() })
    }))?;
    let path = prebuilt::path(pipeline)?;
    // Cargo runs the scripts for several `--target`s at once, and each keeps what the others wrote.
    let _turn = files::lock_folder(folder_of(&path));
    if let Ok(earlier) = bundle::open(&path, env) {
        libraries.extend(of_other_hosts(earlier, plan, &subjects, env));
    }
    libraries.sort_by(|a, b| a.host.cmp(&b.host));
    bundle::save(&path, &plan.declared, &recipes, contents, &libraries, env)
}

/// The libraries that were exported for other machines, as long as their sources are unchanged.
fn of_other_hosts(earlier: Bundle, plan: &Plan, now: &[Subject], env: &Env) -> Vec<StoredLibrary> {
    let mut libraries = earlier.libraries;
    libraries.retain(|stored| stored.host != env.target_triple());
    libraries.retain(|StoredLibrary { host, recipe, archive }| {
        let index = plan.libraries.iter().position(|one| one.plan.name == archive.name);
        let is_current = earlier.targets == plan.declared
            && index.is_none_or(|index| recipe.changed_files(&now[index]).is_empty());
        if !is_current {
            env.warn(&format!(
                "the library `{}` for {host} was out of date, and is no longer in the bundle. \
                 Export again with `--target {host}`",
                archive.name
            ));
        }
        is_current
    });
    libraries
}
