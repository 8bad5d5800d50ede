//! Which of a build's libraries its bundle can give.

use model::error::{Error, Result};
use model::options::CompileOptions;
use model::text::list;

use super::library::{Built, Purpose};
use super::{Pipeline, prebuilt};
use crate::bundle::{self, StoredLibrary};
use crate::plan::Request;

pub(super) struct Taken {
    pub libraries: Vec<Built>,
    /// How the others differ from those that the bundle has for this host.
    pub mismatch: Option<Error>,
    /// The error for libraries that the bundle lacks for this host. It matters only where there is no toolkit.
    pub lack: Option<Error>,
}

/// Takes the libraries that the bundle has, and removes them from the request.
pub(super) fn take(
    pipeline: &Pipeline,
    request: &mut Request,
    stored: Vec<StoredLibrary>,
) -> Result<Taken> {
    let purpose = pipeline.purpose();
    let path = prebuilt::path(pipeline)?;
    let host = pipeline.services.env.target_triple();
    let no_options = CompileOptions::default();
    let mut libraries = Vec::new();
    let mut changes = Vec::new();
    let mut lacks = Vec::new();
    request.libraries.retain(|library| {
        let name = &library.name;
        let namesakes: Vec<_> = stored.iter().filter(|one| one.archive.name == *name).collect();
        // Another host's declarations are good enough to read.
        let for_reading = namesakes.first().filter(|_| purpose == Purpose::Document);
        let Some(found) = namesakes.iter().find(|one| one.host == host).or(for_reading) else {
            let hosts = list(namesakes.iter().map(|one| &one.host));
            let others = if hosts.is_empty() { hosts } else { format!(", but only for {hosts}") };
            lacks.push(format!("the library `{name}` was not exported for {host}{others}"));
            return true;
        };
        let options = library.options.as_ref().unwrap_or(&no_options);
        let own_changes = found.recipe.changes(&pipeline.subject(&library.settings, options));
        if !own_changes.is_empty() {
            changes.extend(own_changes);
            return true;
        }
        let note = format!("the bundle {}", path.display());
        let built = Built::without_compiling(found.archive.clone(), note);
        libraries.push(Built { host_link: options.host_link.clone(), ..built });
        false
    });
    let error =
        |phrases: Vec<String>| (!phrases.is_empty()).then(|| bundle::mismatch(&path, phrases));
    Ok(Taken { libraries, mismatch: error(changes), lack: error(lacks) })
}
