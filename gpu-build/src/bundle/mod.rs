//! Prebuilt bundles: a build's modules and libraries in one file, with the recipes that they were made from.
//!
//! Every release must read the bundles of all earlier releases, so `wire` defines the stored form apart
//! from the model.

mod check;
mod contents;
pub(crate) mod file;
mod headers;
mod portable_paths;
mod recipe;
mod settings;
mod subject;
mod surroundings;
mod wire;

use std::collections::BTreeSet;
use std::path::Path;

use model::error::{self, Error, Result};
use model::paths::folder_of;
use model::target::{Code, Target};
use services::env::Env;
use services::files;
use services::toolkit::variables;

pub(crate) use contents::{Bundle, Contents, StoredLibrary};
pub(crate) use recipe::Recipe;
pub(crate) use subject::Subject;

/// How many differences an error lists. A longer list would hide the advice after it.
const MAX_CHANGES_SHOWN: usize = 10;

/// Reads and validates a bundle, and tells Cargo to watch its file.
pub(crate) fn open(path: &Path, env: &Env) -> Result<Bundle> {
    env.watch_file(path);
    let bytes = files::read(path)
        .map_err(|cause| unusable(path, &format!("there is no bundle to use: {cause}")))?;
    file::read(&bytes).map_err(|problem| unusable(path, &problem))
}

/// Makes the error for a bundle that does not match the build. `changes` describes the differences.
pub(crate) fn mismatch(path: &Path, changes: Vec<String>) -> Error {
    let mut distinct = BTreeSet::new();
    distinct.extend(changes);
    let mut problem = "the bundle does not match this build:".to_owned();
    for change in distinct.iter().take(MAX_CHANGES_SHOWN) {
        problem += &format!("\n  - {change}");
    }
    if distinct.len() > MAX_CHANGES_SHOWN {
        problem += &format!("\n  - and {} more", distinct.len() - MAX_CHANGES_SHOWN);
    }
    unusable(path, &problem)
}

fn unusable(path: &Path, problem: &str) -> Error {
    let package = Env::from_cargo("CARGO_PKG_NAME").unwrap_or("<package>".into());
    let advice = format!(
        "To write it, run `GPU_BUILD_EXPORT={package} cargo build` where there is a toolkit."
    );
    error::in_source(path, format!("{problem}\n{advice}"))
}

impl Bundle {
    /// Checks whether the exporting build had this target list. The text is compared, not the targets.
    pub fn was_made_for(&self, archs: Option<&str>) -> bool {
        let mut recipes = self.recipes.iter().chain(self.libraries.iter().map(|one| &one.recipe));
        recipes.all(|recipe| recipe.settings.get("archs").and_then(|list| list.as_str()) == archs)
    }

    /// Describes each difference between these modules and the bundle's.
    pub fn changes(&self, modules: &[Subject], env: &Env) -> Vec<String> {
        let mut changes = Vec::new();
        for module in modules {
            let path = &module.settings.path;
            match self.recipes.iter().find(|recipe| recipe.module == *path) {
                Some(recipe) => changes.extend(recipe.changes(module)),
                None => changes.push(format!("the module `{}` is new", path.join("::"))),
            }
        }
        for recipe in &self.recipes {
            if !modules.iter().any(|module| module.settings.path == recipe.module) {
                changes.push(format!("the module `{}` is gone", recipe.module.join("::")));
            }
        }
        changes.extend(variable_with_flags(env).map(|name| format!("{name} gives nvcc flags")));
        changes
    }
}

/// Fails if an environment variable gives nvcc flags, because the bundle's users would not have it.
pub(crate) fn refuse_variables(env: &Env) -> Result<()> {
    let problem = "a bundle cannot depend on this machine's variables. Unset it, or move its flags into build.rs";
    variable_with_flags(env).map_or(Ok(()), |name| Err(error::setting(name, problem)))
}

/// Writes a bundle in the newest format version.
pub(crate) fn save(
    path: &Path,
    targets: &[(Target, Code)],
    recipes: &[Recipe],
    contents: &Contents,
    libraries: &[StoredLibrary],
    env: &Env,
) -> Result<()> {
    let bytes = file::sealed(file::VERSION, &wire::write(targets, recipes, contents, libraries));
    // Read it back, so that an unreadable bundle is never published.
    file::read(&bytes).map_err(|problem| error::in_source(path, problem))?;
    files::remove_abandoned(folder_of(path));
    files::write(path, &bytes)?;
    env.announce(&format!("exported {} ({} bytes)", path.display(), bytes.len()));
    Ok(())
}

/// Finds a variable that gives nvcc flags. Flags that only choose the host compiler do not count,
/// because conda sets them.
fn variable_with_flags(env: &Env) -> Option<&'static str> {
    let affects_code = |word: &str| {
        let name = word.trim_start_matches('-').split('=').next();
        word.starts_with('-')
            && !matches!(name, Some("ccbin" | "compiler-bindir" | "allow-unsupported-compiler"))
    };
    let mut names =
        ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].into_iter().chain(variables::OPTIONS);
    names.find(|name| match env.var(name) {
        // This variable names a code generator, so any value counts.
        Some(_) if *name == "NV_NVVM_VERSION" => true,
        Some(flags) => flags.split_whitespace().any(affects_code),
        None => false,
    })
}
