//! How much of a device a kernel can fill.

use cudarc::driver::{CudaContext, sys};

use crate::launch::Shape;
use crate::{Dim, Error, Kernel, Launch, driver};

/// How many blocks of one size a device runs at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in each block.
    pub block_size: u32,
    /// Blocks resident on each multiprocessor.
    pub blocks_per_multiprocessor: u32,
    /// Blocks resident on the whole device: the grid that fills it, and the largest cooperative one.
    pub resident_blocks: u32,
    /// Resident threads over the most that the device can hold, from 0 to 1.
    pub fraction: f32,
}

impl Kernel {
    /// The occupancy with this block and this many bytes of dynamic shared memory.
    ///
    /// # Errors
    /// Those of a launch with the same block.
    pub fn occupancy(
        &self,
        context: &CudaContext,
        block: impl Into<Dim>,
        shared_memory: u32,
    ) -> Result<Occupancy, Error> {
        let loaded = self.on(context)?;
        context.bind_to_thread()?;
        let grid = loaded.required_cluster.unwrap_or(1.into());
        let launch = Launch::new(grid, block).shared_memory(shared_memory);
        let shape = Shape::checked(self, loaded, context, &launch)?;
        let (block_size, device) = (shape.threads_per_block(), &loaded.device);
        let blocks = shape.blocks_per_multiprocessor(self, context)?;
        Ok(Occupancy {
            block_size,
            blocks_per_multiprocessor: blocks,
            resident_blocks: blocks * device.multiprocessors,
            fraction: (blocks * block_size) as f32 / device.threads_per_multiprocessor as f32,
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
        let (mut grid, shared) = (0, shared_memory as usize);
        // SAFETY: the function is the current context's, and both out-pointers are valid.
        let block = unsafe {
            driver::output(|block| {
                sys::cuOccupancyMaxPotentialBlockSize(&mut grid, block, function, None, shared, 0)
            })
        };
        let block = block.map_err(Error::about(self.name()))? as u32;
        self.occupancy(context, block, shared_memory)
    }
}
