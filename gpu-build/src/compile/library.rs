//! A library's sources become object files.

use std::cmp::Reverse;

use super::cuda::host_object;
use crate::cache::Blob;
use crate::error::{Result, gather};
use crate::plan::{LibraryPlan, Link};
use crate::session::Session;
use crate::toolkit::host;

/// In the order of the files, and then the one that links their device code, if it is relocatable.
pub(crate) fn objects(library: &LibraryPlan, session: &Session) -> Result<Vec<Blob>> {
    let first = &library.files[0];
    let host = host::for_target(&session.env, first.options.host_compiler.as_deref())?;
    let mut largest_first: Vec<_> = library.files.iter().enumerate().collect();
    largest_first.sort_by_key(|(_, file)| Reverse(file.cost()));
    let mut objects = session
        .jobs
        .map(&largest_first, |(index, file)| (*index, host_object::compile(file, &host, session)));
    objects.sort_by_key(|(index, _)| *index);
    let mut objects = gather(objects.into_iter().map(|(_, object)| object))?;
    if first.options.link != Link::None {
        objects.push(host_object::device_link(first, &objects, &host, session)?);
    }
    Ok(objects)
}
