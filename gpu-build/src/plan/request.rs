//! What the script asks for: sources with their settings. Nothing here needs a toolkit.

use std::path::Path;

use formats::contract;
use glob::Pattern;
use model::contract::Contract;
use model::error::{self, Result, gather};
use model::language::Profile;
use model::options::CompileOptions;
use services::env::Env;

use super::library::{self, LibraryRequest};
use super::sources::{Found, Sources};
use super::{Context, options};
use crate::settings::{Build, Include, Layered, Module};

pub(crate) struct Request {
    /// Sorted by path.
    pub modules: Vec<ModuleRequest>,
    pub libraries: Vec<LibraryRequest>,
}

pub(crate) struct ModuleRequest {
    pub settings: Layered,
    /// The profile of its first source's language.
    pub(super) profile: &'static Profile,
    /// An error here counts only if the module is compiled. With a bundle, for example, an `include`
    /// folder of the toolkit's need not exist.
    pub options: Result<CompileOptions>,
    pub contracts: Vec<Contract>,
}

/// `c_header_folder` holds the header of `c_symbols`, which libraries may include.
pub(crate) fn request(
    build: &Build,
    c_header_folder: Option<&Path>,
    context: Context,
) -> Result<Request> {
    let Context { languages, env, .. } = context;
    let sources = Sources::new(build, context)?;
    let mut base = build.options.clone();
    base.includes.extend(c_header_folder.map(|folder| Include::Folder(folder.to_owned())));
    let libraries = library::requests(&build.libraries, &base, &sources)?;
    let in_libraries = libraries.iter().flat_map(|library| &library.settings.sources);
    let found = sources.of_modules(build, &Vec::from_iter(in_libraries.map(|one| &*one.path)))?;
    if found.is_empty() && libraries.is_empty() && build.embeds.is_empty() && !build.embed_libdevice
    {
        return Err(error::no_sources(None, &[]));
    }

    let patterns = gather(build.patterns.iter().map(|settings| pattern(settings, &found, env)))?;
    let mut modules = Vec::new();
    for found in found {
        let rust_crate = found.module.and_then(|module| module.rust_crates.first());
        let mut settings = layer(found, build, &patterns);
        if let Some(path) = rust_crate {
            settings.sources.push(sources.of_crate(path, &settings.own)?);
        }
        settings.sources[0].has_custom_target = !settings.options.custom_targets.is_empty();
        let profile = (languages.profile)(&settings.sources[0]);
        let options = options::resolve(&settings.options, profile.flags, context);
        let contracts =
            settings.own.contracts.iter().map(|(kernel, text)| contract::parse(kernel, text));
        modules.push(ModuleRequest { contracts: gather(contracts)?, settings, profile, options });
    }
    modules.sort_by(|a, b| a.settings.path.cmp(&b.settings.path));
    Ok(Request { modules, libraries })
}

/// `settings` is one call of `modules`, and is named by its pattern.
fn pattern(settings: &Module, found: &[Found], env: &Env) -> Result<Pattern> {
    let fail = |problem: &str| error::setting(format!("modules({:?})", settings.name), problem);
    let pattern = Pattern::new(&settings.name).map_err(|cause| fail(&cause.to_string()))?;
    if !settings.inputs.is_empty() || !settings.rust_crates.is_empty() {
        return Err(fail("it gives options to modules that exist, and cannot add a source"));
    }
    if !found.iter().any(|found| pattern.matches(&found.path.join("::"))) {
        env.warn(&fail("it matches no module").to_string());
    }
    Ok(pattern)
}

/// The build's options come first, then those of each pattern that matches, and then the module's own.
fn layer(found: Found, build: &Build, patterns: &[Pattern]) -> Layered {
    let name = found.path.join("::");
    let mut own = Module::new(name.clone());
    let matching = patterns.iter().zip(&build.patterns).filter(|(glob, _)| glob.matches(&name));
    for settings in matching.map(|(_, settings)| settings).chain(found.module) {
        own = own.under(settings);
    }
    let options = build.options.under(&own.options);
    Layered { path: found.path, sources: found.sources, own, options, library: None }
}
