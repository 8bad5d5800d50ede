//! A bundle in memory, whichever version its file has.

use model::binary::Binary;
use model::digest::Blob;
use model::target::{Code, Target};

use super::recipe::Recipe;

pub(crate) struct Bundle {
    /// The build's target list, with its keywords expanded.
    pub targets: Vec<(Target, Code)>,
    /// One for each module.
    pub recipes: Vec<Recipe>,
    pub contents: Contents,
}

/// All that a build would otherwise need a toolkit for.
pub(crate) struct Contents {
    pub modules: Vec<Binary>,
    pub libdevice: Option<Blob>,
}
