//! What planning is told of the languages.

use model::error::Result;
use model::language::{Profile, Reach};
use model::plan::Source;
use model::rust_crate::CrateRequest;
use model::target::Vendor;
use services::env::Env;

/// Planning names no language. It asks these questions about a source, and the pipeline sends them to
/// the source's language.
pub(crate) struct Languages {
    /// The extensions that `dir` picks up.
    pub scanned: Vec<&'static str>,
    pub profile: fn(&Source) -> &'static Profile,
    /// The vendor is the one that the `triple` setter names.
    pub reach: fn(&Source, Option<Vendor>, &Env) -> Result<Reach>,
    pub open_crate: fn(&CrateRequest, &Env) -> Result<Source>,
}
