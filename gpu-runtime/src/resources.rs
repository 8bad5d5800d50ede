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
