//! The facts about a GPU that loading and launching depend on.

use std::fmt;

use crate::dim::Dim;
use crate::target::Capability;

#[derive(Clone, Debug)]
pub struct Device {
    pub ordinal: usize,
    pub name: String,
    pub chip: Chip,
    pub max_grid: Dim,
    pub max_block: Dim,
    /// Static plus dynamic shared memory of one block, with any opt-in.
    pub max_shared_memory: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// Whether it has clusters, and programmatic dependent launch with them.
    pub has_clusters: bool,
}

/// What decides which code a GPU runs.
#[derive(Clone, Debug)]
pub enum Chip {
    Capability(Capability),
    /// A processor and its features, such as `gfx90a:sramecc+:xnack-`.
    Processor(String),
}

impl Chip {
    pub fn capability(&self) -> Option<Capability> {
        match self {
            Self::Capability(capability) => Some(*capability),
            Self::Processor(_) => None,
        }
    }

    #[cfg(feature = "hip")]
    pub fn processor(&self) -> Option<&str> {
        match self {
            Self::Capability(_) => None,
            Self::Processor(name) => Some(name),
        }
    }

    /// How a target list names it.
    pub fn target(&self) -> String {
        match self {
            Self::Capability(capability) => capability.number().to_string(),
            Self::Processor(name) => name.split(':').next().unwrap_or_default().to_owned(),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {} ({}, ", self.ordinal, self.name)?;
        match &self.chip {
            Chip::Capability(Capability { major, minor }) => {
                write!(f, "compute capability {major}.{minor})")
            }
            Chip::Processor(name) => write!(f, "{name})"),
        }
    }
}
