//! Runs kernels on the CPU, so that `cargo test` needs no GPU.
//!
//! Each thread of a block is a thread of the operating system, so barriers, shuffles, shared memory
//! and atomics do what they do on a GPU. It is meant for tests: a barrier takes about a millisecond.

#[doc(hidden)]
pub mod arguments;
mod block;
mod buffers;
mod laps;
pub(crate) mod machine;
mod run;
mod shape;
mod tensor;

#[doc(inline)]
pub use crate::__launch_on_cpu as launch;
pub use shape::Launch;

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
/// at different calls, if the block would hang in any other way, or if a GPU's launcher would refuse the launch.
#[doc(hidden)]
#[macro_export]
macro_rules! __launch_on_cpu {
    ($($input:tt)*) => {
        $crate::__private::launch!($crate, $($input)*)
    };
}
