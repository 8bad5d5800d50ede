//! A bundle in memory, whichever version its file has.

use model::binary::Binary;
use model::digest::Blob;
use model::library::Archive;
use model::target::{Code, Release, Target};

use super::recipe::Recipe;

pub(crate) struct Bundle {
    /// The build's target list, with its keywords expanded.
    pub targets: Vec<(Target, Code)>,
    /// One recipe for each module, in the same order.
    pub recipes: Vec<Recipe>,
    pub contents: Contents,
    /// The libraries of every host that has been exported.
    pub libraries: Vec<StoredLibrary>,
}

pub(crate) struct StoredLibrary {
    /// The Rust target that its host code is for.
    pub host: String,
    pub recipe: Recipe,
    pub archive: Archive,
}

/// The compiled output that `include_kernels!` needs.
pub(crate) struct Contents {
    pub modules: Vec<Binary>,
    pub libdevice: Option<Blob>,
}

impl Contents {
    /// Returns the CUDA release that compiled the modules.
    pub fn release(&self) -> Option<Release> {
        self.modules.iter().find_map(|module| module.toolkit)
    }
}

impl Bundle {
    /// Returns the CUDA release that compiled the modules, or else the libraries.
    pub fn release(&self) -> Option<Release> {
        self.contents.release().or(self.libraries.iter().find_map(|one| one.archive.toolkit))
    }
}
