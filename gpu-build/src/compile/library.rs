//! A library's sources become object files.

use super::cuda::host_object;
use crate::cache::Blob;
use crate::error::{Result, gather};
use crate::plan::{LibraryPlan, Link, ModulePlan};
use crate::session::Session;
use crate::toolkit::host;

/// In the order of the files, and then the one that links their device code, if it is relocatable.
pub(crate) fn objects(library: &LibraryPlan, session: &Session) -> Result<Vec<Blob>> {
    let first = &library.files[0];
    let explicit = first.options.host_compiler.as_deref();
    let host = host::for_target(&session.env, session.toolkit()?, &session.cache, explicit)?;
    let compile = |file: &_| host_object::compile(file, &host, session);
    let mut objects =
        gather(session.jobs.map_longest_first(&library.files, ModulePlan::cost, compile))?;
    if first.options.link != Link::None {
        objects.push(host_object::device_link(first, &objects, &host, session)?);
    }
    Ok(objects)
}
