//! How much of a device a kernel can fill.

use cudarc::driver::CudaContext;

use crate::launch::Shape;
use crate::{Dim, Error, Kernel, Launch, driver};

/// How many blocks of one size a device runs at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in each block.
    pub block_size: u32,
    /// The most blocks that one multiprocessor holds. With clusters, not every one gets as many.
    pub blocks_per_multiprocessor: u32,
    /// Blocks resident on the whole device: the grid that fills it, and the largest cooperative one.
    pub resident_blocks: u32,
    /// The clusters that those blocks make, if there are clusters. For a kernel whose
    /// [grid counts clusters](crate::Resources::grid_counts_clusters), this is that grid.
    pub resident_clusters: Option<u32>,
    /// Resident threads over the most that the device can hold, from 0 to 1.
    pub fraction: f32,
}

impl Kernel {
    /// The occupancy with this block and this many bytes of dynamic shared memory, in the
    /// kernel's own clusters if it fixes their shape.
    ///
    /// # Errors
    /// Those of a launch with the same block.
    pub fn occupancy(
        &self,
        context: &CudaContext,
        block: impl Into<Dim>,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let one_cluster = self.on(context)?.required_cluster.unwrap_or(1.into());
        self.occupancy_of(context, Launch::new(one_cluster, block).shared_memory(shared_memory))
    }

    /// As [`occupancy`](Self::occupancy), for launches that ask for this [`Launch::cluster`].
    ///
    /// # Errors
    /// Those of a launch with the same block and cluster.
    pub fn cluster_occupancy(
        &self,
        context: &CudaContext,
        block: impl Into<Dim>,
        cluster: impl Into<Dim>,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let cluster = cluster.into();
        let launch = Launch::new(cluster, block).cluster(cluster).shared_memory(shared_memory);
        self.occupancy_of(context, launch)
    }

    fn occupancy_of(&self, context: &CudaContext, launch: Launch) -> Result<Occupancy, Error> {
        let loaded = self.on(context)?;
        context.bind_to_thread()?;
        let shape = Shape::checked(self, loaded, context, &launch)?;
        let block_size = shape.threads_per_block();
        let resident = shape.resident(self, loaded, context)?;
        let capacity = loaded.device.multiprocessors * loaded.device.threads_per_multiprocessor;
        Ok(Occupancy {
            block_size,
            blocks_per_multiprocessor: shape.blocks_per_multiprocessor(self, loaded, context)?,
            resident_blocks: resident.blocks,
            resident_clusters: resident.clusters,
            fraction: (resident.blocks * block_size) as f32 / capacity as f32,
        })
    }

    /// The block size that gives the highest occupancy, with that occupancy.
    ///
    /// # Errors
    /// Those of a launch with that much dynamic shared memory.
    pub fn best_occupancy(
        &self,
        context: &CudaContext,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let loaded = self.on(context)?;
        if let Some(block) = loaded.required_block {
            return self.occupancy(context, block, shared_memory);
        }
        let function = self.function(context)?;
        self.allow_shared_memory(loaded, context, shared_memory)?;
        let mut grid = 0;
        let shared = shared_memory as usize;
        // SAFETY: the function is the current context's, and both out-pointers are valid.
        let block = unsafe {
            driver::output(|block| {
                loaded
                    .api
                    .cuOccupancyMaxPotentialBlockSize(&mut grid, block, function, None, shared, 0)
            })
        };
        let block = block.map_err(Error::about(self.name()))? as u32;
        self.occupancy(context, block, shared_memory)
    }
}
