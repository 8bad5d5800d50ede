//! What the script asks for: sources with their settings. Nothing here needs a toolkit.

use super::library::{self, LibraryRequest};
use super::sources::{self, Source};
use crate::error::{Error, Result, gather};
use crate::session::Session;
use crate::settings::{Build, Module, Options};

/// A module as the script asks for it, before any toolkit is needed.
pub(crate) struct Request {
    pub path: Vec<String>,
    /// Never empty.
    pub sources: Vec<Source>,
    /// Its own settings, with those of the patterns that match it.
    pub module: Module,
    /// The build's options, with the module's on them.
    pub options: Options,
}

pub(crate) struct Requests<'a> {
    /// Sorted by path.
    pub modules: Vec<Request>,
    pub(super) libraries: Vec<LibraryRequest<'a>>,
}

pub(crate) fn requests<'a>(build: &'a Build, session: &Session) -> Result<Requests<'a>> {
    let libraries = library::requests(build, session)?;
    let found =
        sources::collect(build, libraries.iter().flat_map(|library| &library.sources), session)?;
    if found.is_empty() && libraries.is_empty() && build.embeds.is_empty() && !build.embed_libdevice
    {
        return Err(Error::NoSources { dir: None });
    }
    let patterns = gather(build.patterns.iter().map(|settings| {
        let fail =
            |problem: String| Error::setting(format!("modules({:?})", settings.name), problem);
        let pattern =
            glob::Pattern::new(&settings.name).map_err(|error| fail(error.to_string()))?;
        if !settings.inputs.is_empty() {
            return Err(fail(
                "it gives options to modules that exist, and cannot add a source".into(),
            ));
        }
        if !found.iter().any(|found| pattern.matches(&found.path.join("::"))) {
            session.warn(fail("it matches no module".into()).to_string());
        }
        Ok((pattern, settings))
    }))?;
    let modules = found.into_iter().map(|found| {
        let name = found.path.join("::");
        let matching = patterns
            .iter()
            .filter(|(pattern, _)| pattern.matches(&name))
            .map(|(_, settings)| *settings);
        let module = matching.chain(found.module).fold(Module::new(name.clone()), Module::under);
        let options = build.options.under(&module.options);
        Request { path: found.path, sources: found.sources, module, options }
    });
    let mut modules: Vec<_> = modules.collect();
    modules.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Requests { modules, libraries })
}
