//! A finished module: all that `emit` needs, whether it was compiled or read from a bundle.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::interface::Interface;
use crate::package::Package;
use crate::settings::Format;
use crate::toolkit::Release;

/// Its JSON, with that of every type in it, is part of the bundle format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Binary {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// Its first source, as documentation names it.
    pub source: String,
    pub formats: BTreeSet<Format>,
    pub section: Option<String>,
    /// What the module demands of a GPU, as text for messages.
    pub requirement: Option<String>,
    pub toolkit: Option<Release>,
    pub interface: Interface,
    pub package: Package,
}

impl Binary {
    pub fn name(&self) -> String {
        self.path.join("::")
    }
}
