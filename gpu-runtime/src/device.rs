//! The facts about a GPU that loading and launching depend on.

use std::fmt;

use crate::dim::Dim;
use crate::target::Capability;

#[derive(Debug)]
pub(crate) struct Device {
    pub ordinal: usize,
    pub name: String,
    pub capability: Capability,
    pub max_grid: Dim,
    pub max_block: Dim,
    /// Static plus dynamic shared memory of one block, with the opt-in.
    pub max_shared_memory: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
}

impl Device {
    /// Clusters and programmatic dependent launch both came with Hopper.
    pub fn is_hopper_or_later(&self) -> bool {
        self.capability.major >= 9
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Capability { major, minor } = self.capability;
        let Self { ordinal, name, .. } = self;
        write!(f, "GPU {ordinal} ({name}, compute capability {major}.{minor})")
    }
}
