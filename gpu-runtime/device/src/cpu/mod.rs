//! Runs kernels on the CPU, so that `cargo test` needs no GPU.
//!
//! Each thread of a block is a thread of the operating system, so barriers, shuffles, shared memory
//! and atomics do what they do on a GPU. It is meant for tests: a barrier takes about a millisecond.

#[doc(hidden)]
pub mod arguments;
mod block;
pub(crate) mod machine;
mod run;

#[doc(inline)]
pub use crate::__launch_on_cpu as launch;
use crate::thread::Dim;

/// Runs a kernel on the CPU, and waits for it.
///
/// The call has the arguments that the host gives the launcher, with slices or vectors for buffers.
/// A parameter in shared memory takes `_`. An `unsafe` kernel needs `unsafe` around the macro.
///
/// ```
/// use gpu_device::{Disjoint, PerBlock, Shared, cpu, kernel, publish, thread};
///
/// #[kernel]
/// fn sums(x: &[u32], mut sums: Disjoint<u32, PerBlock>, mut tile: Shared<u32, 4>) {
///     publish(tile.write(x[thread::index()]));
///     if let Some((_, sum)) = sums.mine() {
///         *sum = (0..4).map(|i| tile.get(i)).sum();
///     }
/// }
///
/// let x = vec![1, 2, 3, 4, 5, 6, 7, 8];
/// let mut totals = [0; 2];
/// cpu::launch!(cpu::Launch::new(2, 4), sums(&x, &mut totals, _));
/// assert_eq!(totals, [10, 26]);
/// ```
///
/// # Panics
/// With the panic of the first thread that panics. Also if the lanes of a warp wait for each other
/// at different calls, or if the kernel fixes its block and the launch has another.
#[doc(hidden)]
#[macro_export]
macro_rules! __launch_on_cpu {
    ($($input:tt)*) => {
        $crate::__private::launch!($crate, $($input)*)
    };
}

/// The shape of a launch, as in `gpu_runtime::Launch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    grid: Dim,
    block: Dim,
    shared_memory: usize,
}

impl Launch {
    /// A grid of `grid` blocks, each of `block` threads. Each is a number, a pair or a triple.
    ///
    /// # Panics
    /// If no GPU would take the shape.
    #[track_caller]
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        let grid = grid.into();
        let block = block.into();
        let threads = block.x.saturating_mul(block.y).saturating_mul(block.z);
        assert!(
            (1..=1024).contains(&threads) && block.z <= 64,
            "a block has 1 to 1,024 threads and at most 64 along z, so it cannot be {block:?}"
        );
        assert!(
            grid.x < 1 << 31 && grid.y < 1 << 16 && grid.z < 1 << 16,
            "a grid has under 2³¹ blocks along x and 2¹⁶ along y and z, so it cannot be {grid:?}"
        );
        Self { grid, block, shared_memory: 0 }
    }

    /// At least `len` threads in one dimension, in blocks of 256.
    #[track_caller]
    pub fn for_len(len: usize) -> Self {
        Self::new(len.div_ceil(256), 256)
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    pub fn shared_memory(mut self, bytes: usize) -> Self {
        self.shared_memory = bytes;
        self
    }
}

impl From<usize> for Dim {
    fn from(x: usize) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(usize, usize)> for Dim {
    fn from((x, y): (usize, usize)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(usize, usize, usize)> for Dim {
    fn from((x, y, z): (usize, usize, usize)) -> Self {
        Self { x, y, z }
    }
}
