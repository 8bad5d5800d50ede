//! Where a thread is in its launch, and the barrier of its block.
//!
//! The functions that give a [`Dim`] are CUDA's built-in variables. The others number all threads
//! or blocks in one sequence, in which x varies fastest.

use crate::machine;

/// No launch lives to run so many blocks, and with 1,024 threads in each an index still fits.
pub(crate) const MOST_BLOCKS: usize = isize::MAX as usize >> 10;

/// A position or a size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each field is an axis")]
pub struct Dim {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

impl Dim {
    #[cfg(gpu_device)]
    #[inline]
    pub(crate) fn from_fn(along: impl Fn(u32) -> u32) -> Self {
        Self { x: along(0) as usize, y: along(1) as usize, z: along(2) as usize }
    }

    #[inline]
    pub(crate) fn volume(self) -> usize {
        self.x * self.y * self.z
    }

    /// Where a position comes among all the positions of this size.
    #[inline]
    fn index_of(self, position: Self) -> usize {
        (position.z * self.y + position.y) * self.x + position.x
    }
}

/// The thread's position in its block: CUDA's `threadIdx`.
#[inline]
pub fn thread_idx() -> Dim {
    machine::thread_idx()
}

/// The block's position in the grid: CUDA's `blockIdx`.
#[inline]
pub fn block_idx() -> Dim {
    machine::block_idx()
}

/// The size of a block, in threads: CUDA's `blockDim`.
#[inline]
pub fn block_dim() -> Dim {
    machine::block_dim()
}

/// The size of the grid, in blocks: CUDA's `gridDim`.
#[inline]
pub fn grid_dim() -> Dim {
    machine::grid_dim()
}

/// The thread's position in the grid: `blockIdx * blockDim + threadIdx` along each axis.
#[inline]
pub fn global_idx() -> Dim {
    let block = block_idx();
    let size = block_dim();
    let thread = thread_idx();
    Dim {
        x: block.x * size.x + thread.x,
        y: block.y * size.y + thread.y,
        z: block.z * size.z + thread.z,
    }
}

/// The thread's number in its block.
#[inline]
pub fn index_in_block() -> usize {
    block_dim().index_of(thread_idx())
}

/// How many threads a block has.
#[inline]
pub fn count_in_block() -> usize {
    block_dim().volume()
}

/// The block's number in the grid.
#[inline]
pub fn block_index() -> usize {
    grid_dim().index_of(block_idx())
}

/// The thread's number in the launch. No other thread has the same one, unless it is at least 2⁵³,
/// which is past the end of any buffer.
#[inline]
pub fn index() -> usize {
    block_index().min(MOST_BLOCKS) * count_in_block() + index_in_block()
}

/// How many threads the launch has.
#[inline]
pub fn count() -> usize {
    grid_dim().volume().min(MOST_BLOCKS) * count_in_block()
}

/// The indices from `first` up to `end`, `step` apart: a thread's share of a loop.
///
/// It is `(first..end).step_by(step)` in a form that the optimiser sees through. So where `end` is a
/// slice's length, indexing that needs no bounds check, and the loop can be unrolled. With a `step`
/// of 0 it never ends.
#[inline]
pub fn strided(first: usize, step: usize, end: usize) -> impl Iterator<Item = usize> + Clone {
    // No buffer is longer, and with these limits the sum below cannot overflow.
    let end = end.min(isize::MAX as usize);
    let step = step.min(isize::MAX as usize);
    let mut next = first;
    std::iter::from_fn(move || {
        let index = Some(next).filter(|index| *index < end)?;
        // SAFETY: see above.
        next = unsafe { index.unchecked_add(step) };
        Some(index)
    })
}

/// Waits until every other thread of the block has reached a barrier or has returned. What they
/// wrote before it can be read after it.
///
/// # Panics
/// A thread that is in [`publish`](crate::publish) meanwhile panics. On AMD's GPUs, so do
/// threads of one wavefront that wait at different calls.
#[inline]
#[track_caller]
pub fn barrier() {
    machine::barrier();
}
