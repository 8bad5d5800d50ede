//! What one kernel uses on one target, as the compilers reported it.

use crate::target::Target;

/// One row of a kernel's metadata table. It needs no GPU.
///
/// A figure is `None` where the build had no machine code to take it from, or the kernel does
/// not declare it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The target that this row describes.
    pub target: Target,
    /// Registers of each thread (vector registers on AMD).
    pub registers: Option<u32>,
    /// Bytes of static shared memory of each block.
    pub shared_memory: Option<u32>,
    /// Bytes of dynamic shared memory that each block gets, even if the launch asks for fewer.
    pub dynamic_shared_memory: Option<u32>,
    /// Bytes of global memory that a launch allocates for each block, as for Triton's tensor descriptors.
    pub scratch_memory: Option<u32>,
    /// Bytes of local memory (stack) of each thread.
    pub local_memory: Option<u32>,
    /// Bytes of register spills that each thread stores.
    pub spill_stores: Option<u32>,
    /// Bytes of register spills that each thread loads.
    pub spill_loads: Option<u32>,
    /// The first launch bound: most threads in a block.
    pub max_threads: Option<u32>,
    /// The second launch bound: fewest resident blocks on a multiprocessor.
    pub min_blocks: Option<u32>,
    /// The only block shape that the kernel accepts.
    pub block: Option<[u32; 3]>,
    /// The cluster shape fixed by `__cluster_dims__` or `__block_size__`.
    pub cluster: Option<[u32; 3]>,
    /// Whether a launch's grid counts clusters and not blocks, as it does with `__block_size__`.
    pub grid_counts_clusters: bool,
    /// Each parameter's offset in the argument buffer; empty without machine code. Offsets after
    /// a parameter aligned to more than 16 bytes differ between targets.
    pub parameter_offsets: &'static [u32],
}

#[doc(hidden)]
impl Resources {
    pub const fn new(target: Target) -> Self {
        Self {
            target,
            registers: None,
            shared_memory: None,
            dynamic_shared_memory: None,
            scratch_memory: None,
            local_memory: None,
            spill_stores: None,
            spill_loads: None,
            max_threads: None,
            min_blocks: None,
            block: None,
            cluster: None,
            grid_counts_clusters: false,
            parameter_offsets: &[],
        }
    }

    pub const fn uses(
        mut self,
        registers: u32,
        shared: u32,
        local: u32,
        offsets: &'static [u32],
    ) -> Self {
        self.registers = Some(registers);
        self.shared_memory = Some(shared);
        self.local_memory = Some(local);
        self.parameter_offsets = offsets;
        self
    }

    pub const fn spills(mut self, stores: u32, loads: u32) -> Self {
        self.spill_stores = Some(stores);
        self.spill_loads = Some(loads);
        self
    }

    pub const fn with_max_threads(mut self, threads: u32) -> Self {
        self.max_threads = Some(threads);
        self
    }

    pub const fn with_min_blocks(mut self, blocks: u32) -> Self {
        self.min_blocks = Some(blocks);
        self
    }

    pub const fn with_block(mut self, block: [u32; 3]) -> Self {
        self.block = Some(block);
        self
    }

    pub const fn with_cluster(mut self, cluster: [u32; 3]) -> Self {
        self.cluster = Some(cluster);
        self
    }

    pub const fn with_dynamic_shared(mut self, bytes: u32) -> Self {
        self.dynamic_shared_memory = Some(bytes);
        self
    }

    pub const fn with_scratch(mut self, bytes: u32) -> Self {
        self.scratch_memory = Some(bytes);
        self
    }

    pub const fn with_grid_of_clusters(mut self) -> Self {
        self.grid_counts_clusters = true;
        self
    }
}
