//! What the caller asks of a launch.

use crate::dim::Dim;

/// The shape and options of a launch.
///
/// ```
/// # use gpu_runtime::Launch;
/// Launch::for_len(1_000_000);
/// Launch::new((64, 64), (16, 16)).shared_memory(96 * 1024).cluster(2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub(super) extent: Extent,
    pub(super) shared_memory: u32,
    pub(super) cluster: Option<Dim>,
    pub(super) cooperative: bool,
    pub(super) programmatic: bool,
    /// Whether a safe launcher was given it.
    pub(crate) is_safe: bool,
    pub(crate) is_capturable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Grid {
        grid: Dim,
        block: Dim,
    },
    /// The kernel fixes the block.
    GridAlone(Dim),
    /// `None` is a negative length.
    Len(Option<u64>),
    /// The kernel's outputs decide.
    Cover,
}

impl Launch {
    /// A grid of `grid` blocks, each of `block` threads. An empty grid runs nothing.
    ///
    /// For a kernel with `__block_size__`, `grid` counts clusters, as it does in `<<<…>>>`. See
    /// [`Resources::grid_counts_clusters`](crate::Resources::grid_counts_clusters).
    #[inline]
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        Self::over(Extent::Grid { grid: grid.into(), block: block.into() })
    }

    /// A grid of so many blocks, for a kernel that fixes their shape: one in Triton, one in Rust with
    /// `block`, or one with `__block_size__` or `.reqntid`. Any other kernel refuses it.
    #[inline]
    pub fn grid(grid: impl Into<Dim>) -> Self {
        Self::over(Extent::GridAlone(grid.into()))
    }

    /// At least `len` threads in one dimension; `len` is any integer. Zero runs nothing.
    ///
    /// Blocks have 256 threads, or fewer if the kernel's launch bounds or registers require it.
    /// The grid is rounded up to whole blocks and clusters, so the kernel must check its index.
    #[inline]
    pub fn for_len(len: impl TryInto<u64>) -> Self {
        Self::over(Extent::Len(len.try_into().ok()))
    }

    /// The smallest launch in which each element of the outputs has an owner, for a kernel in Rust that has a `Disjoint`
    /// or a `Disjoint2`. Any other kernel refuses it.
    ///
    /// Blocks have 256 threads, unless the kernel asks otherwise. Empty outputs run nothing.
    #[inline]
    pub fn cover() -> Self {
        Self::over(Extent::Cover)
    }

    #[inline(always)]
    pub(crate) fn is_cover(&self) -> bool {
        matches!(self.extent, Extent::Cover)
    }

    /// The same options with this shape.
    pub(super) fn with_shape(self, grid: Dim, block: Dim) -> Self {
        Self { extent: Extent::Grid { grid, block }, ..self }
    }

    #[inline]
    fn over(extent: Extent) -> Self {
        Self {
            extent,
            shared_memory: 0,
            cluster: None,
            cooperative: false,
            programmatic: false,
            is_safe: false,
            is_capturable: false,
        }
    }

    /// Gives each block this much dynamic shared memory. The opt-in past 48 KB is made for you.
    #[must_use]
    pub fn shared_memory(mut self, bytes: u32) -> Self {
        self.shared_memory = bytes;
        self
    }

    /// Groups blocks into clusters of this shape, which must divide the grid. It needs compute
    /// capability 9.0. A kernel with `__cluster_dims__` does not need this call.
    #[must_use]
    pub fn cluster(mut self, blocks: impl Into<Dim>) -> Self {
        self.cluster = Some(blocks.into());
        self
    }

    /// Makes all blocks resident at once, so that the kernel can synchronise its whole grid.
    /// It may have up to [`Occupancy::resident_blocks`](crate::Occupancy::resident_blocks) blocks.
    #[must_use]
    pub fn cooperative(mut self) -> Self {
        self.cooperative = true;
        self
    }

    /// Programmatic dependent launch: lets the kernel start before the stream's previous kernel
    /// ends. It must call `cudaGridDependencySynchronize` before it reads that kernel's results.
    /// Before compute capability 9.0, and for a safe launcher, the launch is an ordinary one.
    #[must_use]
    pub fn programmatic(mut self) -> Self {
        self.programmatic = true;
        self
    }

    /// Lets a safe launcher record the launch in a graph. Without this, it refuses a stream that is
    /// being captured, since a graph runs after the borrows of its buffers have ended.
    ///
    /// # Safety
    /// Whenever the graph runs, the launch's buffers still exist, and nothing outside the graph uses
    /// them in a way that conflicts with it. In the capture, cudarc's own calls on those buffers are
    /// on this stream, or are ordered against it with `join`.
    #[must_use]
    pub unsafe fn capturable(mut self) -> Self {
        self.is_capturable = true;
        self
    }

    /// What a safe launcher makes of it. Its kernel never waits for the one before it, so it must not
    /// start early.
    #[inline]
    pub(crate) fn for_safe_launcher(mut self) -> Self {
        self.is_safe = true;
        self.programmatic = false;
        self
    }

    /// No kernel has more threads along one axis with this launch, whatever block and cluster it fixes.
    #[inline(always)]
    pub(crate) fn most_threads_on_an_axis(&self) -> u64 {
        /// The largest block in the largest cluster.
        const MOST_IN_A_CLUSTER: u64 = 1024 * 16;
        match self.extent {
            Extent::Cover => 0,
            Extent::Len(len) => len.unwrap_or(0).saturating_add(MOST_IN_A_CLUSTER),
            Extent::Grid { grid, .. } | Extent::GridAlone(grid) => {
                let [x, y, z] = grid.0;
                u64::from(x.max(y).max(z)) * MOST_IN_A_CLUSTER
            }
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        match self.extent {
            Extent::Grid { grid, .. } | Extent::GridAlone(grid) => grid.count() == 0,
            Extent::Len(len) => len == Some(0),
            Extent::Cover => false,
        }
    }
}
