//! Checks a launch against what one kernel allows on one device.

use super::Shape;
use super::config::{Extent, Launch};
use crate::device::Device;
use crate::dim::Dim;
use crate::error::{Error, Limit};

/// The threads in a block of [`Launch::for_len`], unless the kernel asks otherwise.
pub(super) const DEFAULT_BLOCK: u32 = 256;
const GRID_LIMITS: [Limit; 3] = [Limit::GridX, Limit::GridY, Limit::GridZ];
const BLOCK_LIMITS: [Limit; 3] = [Limit::BlockX, Limit::BlockY, Limit::BlockZ];

/// What one kernel allows on one device.
pub(crate) struct Limits {
    /// The kernel's name, for errors.
    pub kernel: &'static str,
    pub device: Device,
    pub max_threads: u32,
    /// The dynamic shared memory that every launch gets.
    pub least_shared_memory: u32,
    /// The global memory that each block needs behind the first scratch parameter.
    pub scratch_memory: u32,
    /// The most dynamic shared memory without the opt-in.
    pub plain_shared_memory: u32,
    /// The most dynamic shared memory with it.
    pub max_shared_memory: u32,
    pub required_block: Option<Dim>,
    pub required_cluster: Option<Dim>,
    pub grid_counts_clusters: bool,
}

impl Limits {
    /// The shape of the launch, if it keeps to every limit that is known without asking the driver.
    #[inline(always)]
    pub fn check(&self, launch: &Launch) -> Result<Shape, Error> {
        let cluster = launch.cluster.or(self.required_cluster);
        let (grid, block) = match launch.extent {
            Extent::Grid { grid, block } => (grid, block),
            Extent::GridAlone(grid) => (grid, self.required_block.ok_or_else(|| self.no_block())?),
            Extent::Len(Some(len)) => self.cover(len, cluster)?,
            Extent::Cover => return Err(self.nothing_to_cover()),
            Extent::Len(None) => return Err(self.invalid("the length is negative".to_owned())),
        };
        self.check_grid_and_block(grid, block)?;
        let shared_memory = self.shared_memory_for(launch.shared_memory)?;
        if let Some(cluster) = cluster {
            self.check_cluster(grid, cluster)?;
        }

        let has_clusters = self.device.has_clusters;
        // The driver knows a cluster that the kernel fixes, and the plain launch call is then
        // enough. Without clusters, only a cluster of one block gets this far, and it means nothing.
        let names_cluster = self.required_cluster.is_none() && has_clusters;
        Ok(Shape {
            grid,
            block,
            shared_memory,
            cluster: if names_cluster { launch.cluster } else { None },
            cooperative: launch.cooperative,
            programmatic: launch.programmatic && has_clusters,
        })
    }

    /// The grid and the block that give at least `len` threads along the x axis.
    #[inline(always)]
    fn cover(&self, len: u64, cluster: Option<Dim>) -> Result<(Dim, Dim), Error> {
        let default_block = Dim::from(DEFAULT_BLOCK.min(self.max_threads));
        let block = self.required_block.unwrap_or(default_block);
        let blocks = len.div_ceil(block.x().into());
        let grid = match cluster {
            Some(cluster) => self.in_whole_clusters(blocks, cluster)?,
            None => blocks,
        };
        // This check must come before the number is cut to 32 bits.
        self.within(Limit::GridX, grid, self.device.max_grid.x())?;
        Ok((Dim::from(grid as u32), block))
    }

    /// The grid that has at least so many blocks, and no part of a cluster.
    #[inline(never)]
    fn in_whole_clusters(&self, blocks: u64, cluster: Dim) -> Result<u64, Error> {
        // A cluster with no blocks is refused later, and must not divide by zero here.
        let width = u64::from(cluster.x().max(1));
        let clusters = blocks.div_ceil(width);
        let blocks = clusters.saturating_mul(width);
        self.within(Limit::GridX, blocks, self.device.max_grid.x())?;
        Ok(if self.grid_counts_clusters { clusters } else { blocks })
    }

    #[inline(always)]
    fn check_grid_and_block(&self, grid: Dim, block: Dim) -> Result<(), Error> {
        let is_another_block = self.required_block.is_some_and(|required| required != block);
        if block.count() == 0 || is_another_block {
            return Err(self.wrong_block(block));
        }
        self.within(Limit::ThreadsPerBlock, block.count(), self.max_threads)?;
        for axis in 0..3 {
            self.within(GRID_LIMITS[axis], grid.0[axis], self.device.max_grid.0[axis])?;
            self.within(BLOCK_LIMITS[axis], block.0[axis], self.device.max_block.0[axis])?;
        }
        Ok(())
    }

    /// The dynamic shared memory that a block gets when a launch asks for so much.
    #[inline(always)]
    pub fn shared_memory_for(&self, asked: u32) -> Result<u32, Error> {
        let bytes = asked.max(self.least_shared_memory);
        if bytes > self.plain_shared_memory {
            self.within(Limit::SharedMemory, bytes, self.max_shared_memory)?;
        }
        Ok(bytes)
    }

    #[inline(never)]
    fn check_cluster(&self, grid: Dim, cluster: Dim) -> Result<(), Error> {
        if cluster.count() == 0 {
            return Err(self.invalid(format!("the cluster {cluster:?} has no blocks")));
        }
        if let Some(required) = self.required_cluster
            && required != cluster
        {
            let reason = format!("it was compiled for clusters of {required:?}, not {cluster:?}");
            return Err(self.invalid(reason));
        }
        if self.grid_counts_clusters {
            // The device's limits are on blocks, whatever the grid counts.
            for (axis, limit) in GRID_LIMITS.into_iter().enumerate() {
                let blocks = u64::from(grid.0[axis]) * u64::from(cluster.0[axis]);
                self.within(limit, blocks, self.device.max_grid.0[axis])?;
            }
        } else if !(0..3).all(|axis| grid.0[axis].is_multiple_of(cluster.0[axis])) {
            let reason = format!("the grid {grid:?} is not a multiple of the cluster {cluster:?}");
            return Err(self.invalid(reason));
        }
        if !self.device.has_clusters {
            self.within(Limit::ClusterBlocks, cluster.count(), 1u32)?;
        }
        Ok(())
    }

    /// The cluster that a launch runs in, whether the launch or the kernel chose it.
    #[inline(always)]
    pub fn cluster_of(&self, shape: Shape) -> Option<Dim> {
        shape.cluster.or(self.required_cluster)
    }

    /// How many blocks a launch runs in all.
    pub fn blocks_of(&self, shape: Shape) -> u64 {
        match self.required_cluster {
            Some(cluster) if self.grid_counts_clusters => {
                shape.grid.count().saturating_mul(cluster.count())
            }
            _ => shape.grid.count(),
        }
    }

    /// How many threads a launch has along its longest axis.
    pub fn most_threads_on_an_axis(&self, shape: Shape) -> u64 {
        let unit =
            self.required_cluster.filter(|_| self.grid_counts_clusters).unwrap_or(Dim::from(1));
        let threads = |axis: usize| {
            [shape.grid, unit, shape.block].iter().map(|size| u64::from(size.0[axis])).product()
        };
        (0..3).map(threads).max().unwrap_or(0)
    }

    #[inline]
    pub fn within(
        &self,
        limit: Limit,
        value: impl Into<u64>,
        max: impl Into<u64>,
    ) -> Result<(), Error> {
        let value = value.into();
        let max = max.into();
        if value <= max { Ok(()) } else { Err(self.exceeded(limit, value, max)) }
    }

    #[cold]
    fn exceeded(&self, limit: Limit, value: u64, max: u64) -> Error {
        Error::LimitExceeded { kernel: self.kernel, limit, value, max }
    }

    #[cold]
    fn wrong_block(&self, block: Dim) -> Error {
        let reason = match self.required_block {
            Some(required) if block.count() > 0 => {
                format!("it was compiled for blocks of {required:?}, not {block:?}")
            }
            _ => format!("the block {block:?} has no threads"),
        };
        self.invalid(reason)
    }

    #[cold]
    fn no_block(&self) -> Error {
        let reason =
            "it does not fix the shape of its blocks, as `Launch::grid` needs. Use `Launch::new`";
        self.invalid(reason.to_owned())
    }

    #[cold]
    fn invalid(&self, reason: String) -> Error {
        Error::invalid_launch(self.kernel, reason)
    }
}
