//! The shape of a launch: what the caller asks for, and the checks that need no driver.
//!
//! [`Limits::check`] turns a [`Launch`] into a [`Shape`]. A launch is checked before the driver
//! sees it, because a refused call would end a graph capture, and says only "invalid value".

mod config;
mod cover;
mod limits;

pub use config::Launch;
pub(crate) use limits::Limits;

use crate::dim::Dim;

/// A launch as the driver takes it, for one kernel on one device.
///
/// Functions take it by value. A reference would make a plain launch keep it in memory, for the
/// sake of paths that it never takes.
#[derive(Clone, Copy)]
pub struct Shape {
    /// It counts blocks, or for some kernels clusters.
    pub grid: Dim,
    pub block: Dim,
    pub shared_memory: u32,
    /// The cluster that the driver must be told of, since the kernel does not fix it.
    pub cluster: Option<Dim>,
    pub cooperative: bool,
    pub programmatic: bool,
}

impl Shape {
    pub fn threads_per_block(self) -> u32 {
        self.block.count() as u32
    }

    /// Whether it needs more than the driver's plain launch call.
    #[inline(always)]
    pub fn has_attributes(self) -> bool {
        self.cluster.is_some() || self.cooperative || self.programmatic
    }
}
