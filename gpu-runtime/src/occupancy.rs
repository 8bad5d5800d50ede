//! How much of a device a kernel can fill.

use crate::backend::{Backend, about};
use crate::dim::Dim;
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Launch;
use crate::stream::Context;

/// How many blocks of one size a device runs at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in each block.
    pub block_size: u32,
    /// The most blocks that one multiprocessor holds. With clusters, not every one gets as many.
    pub blocks_per_multiprocessor: u32,
    /// Blocks resident on the whole device: the grid that fills it, and the largest
    /// cooperative one.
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
    pub fn occupancy<C: Context>(
        &self,
        context: &C,
        block: impl Into<Dim>,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let one_cluster = self
            .on::<C::Backend>(context.own_context())?
            .limits()
            .required_cluster
            .unwrap_or(Dim::from(1));
        self.occupancy_of::<C::Backend>(
            context.own_context(),
            Launch::new(one_cluster, block).shared_memory(shared_memory),
        )
    }

    /// As [`occupancy`](Self::occupancy), for launches that ask for this [`Launch::cluster`].
    ///
    /// # Errors
    /// Those of a launch with the same block and cluster.
    pub fn cluster_occupancy<C: Context>(
        &self,
        context: &C,
        block: impl Into<Dim>,
        cluster: impl Into<Dim>,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let cluster = cluster.into();
        let launch = Launch::new(cluster, block).cluster(cluster).shared_memory(shared_memory);
        self.occupancy_of::<C::Backend>(context.own_context(), launch)
    }

    fn occupancy_of<B: Backend>(
        &self,
        context: &B::Context,
        launch: Launch,
    ) -> Result<Occupancy, Error> {
        let loaded = self.on::<B>(context)?;
        let function = loaded.function(context)?;
        let shape = loaded.admit(function, &launch)?;
        let resident = loaded.resident(function, shape)?;
        let blocks_per_multiprocessor =
            B::blocks_per_multiprocessor(function, shape).map_err(about::<B>(self.name()))?;

        let device = &loaded.limits().device;
        let block_size = shape.threads_per_block();
        let resident_threads = resident.blocks * block_size;
        let most_threads = loaded.multiprocessors(function) * device.threads_per_multiprocessor;
        Ok(Occupancy {
            block_size,
            blocks_per_multiprocessor,
            resident_blocks: resident.blocks,
            resident_clusters: resident.clusters,
            fraction: resident_threads as f32 / most_threads as f32,
        })
    }

    /// The block size that gives the highest occupancy, with that occupancy.
    ///
    /// # Errors
    /// Those of a launch with that much dynamic shared memory.
    pub fn best_occupancy<C: Context>(
        &self,
        context: &C,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let loaded = self.on::<C::Backend>(context.own_context())?;
        if let Some(block) = loaded.limits().required_block {
            return self.occupancy(context, block, shared_memory);
        }
        let function = loaded.function(context.own_context())?;
        let shared_memory = loaded.limits().shared_memory_for(shared_memory)?;
        // Without the opt-in, the driver would find that no block has room for so much.
        loaded.allow_shared_memory(shared_memory)?;
        let block =
            C::Backend::best_block_size(function, shared_memory)
                .map_err(about::<C::Backend>(self.name()))?;
        self.occupancy(context, block, shared_memory)
    }
}
