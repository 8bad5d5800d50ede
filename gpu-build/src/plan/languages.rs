//! What planning is told of the languages.

use std::path::Path;

use model::error::Result;
use model::language::{Profile, Reach};
use model::plan::Source;
use model::target::Vendor;
use services::env::Env;

/// Planning names no language. It asks these questions about a source, and the pipeline sends them to
/// the language that has the source's extension.
pub(crate) struct Languages {
    /// The extensions that `dir` picks up.
    pub scanned: Vec<&'static str>,
    pub profile: fn(&Path) -> &'static Profile,
    /// The vendor is the one that the `triple` setter names.
    pub reach: fn(&Source, Option<Vendor>, &Env) -> Result<Reach>,
}
