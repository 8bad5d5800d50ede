//! GPU kernels in stable Rust. `gpu-build` compiles a crate of them with `rust_crate`, and
//! generates a launcher for each.
//!
//! ```
//! use gpu_device::{Disjoint, cpu, kernel};
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
//!     if let Some((i, y)) = y.mine() {
//!         *y += a * x[i];
//!     }
//! }
//!
//! // A test needs no GPU.
//! let x = [1.0, 2.0, 3.0];
//! let mut y = [10.0, 20.0, 30.0];
//! cpu::launch!(cpu::Launch::for_len(3), saxpy(2.0, &x, &mut y));
//! assert_eq!(y, [12.0, 24.0, 36.0]);
//! ```
//!
//! A kernel that has no `unsafe` cannot race or leave its buffers, whatever the shape of its launch.
//! It writes to buffers through [`Disjoint`], [`Disjoint2`], [`Scatter`], [`Append`] and [`atomic`]s, and the threads of a
//! block exchange values through [`Shared`] memory, [`BlockWide`] and [`warp`] shuffles. A [`Ring`] copies tiles in the
//! background, and [`Sums`] multiplies them on tensor cores.

pub mod atomic;
mod block_wide;
#[cfg(not(gpu_device))]
pub mod cpu;
#[cfg(gpu_device)]
mod device;
mod disjoint;
mod disjoint2;
mod entry;
pub mod math;
mod matrix;
mod owner;
mod parameter;
mod print;
mod ptx;
mod ring;
mod scatter;
mod shared;
mod sums;
pub mod thread;
mod tile;
pub mod vector;
pub mod warp;

// The two modules have the same functions, from which all the others are made.
#[cfg(not(gpu_device))]
use cpu::machine;
#[cfg(gpu_device)]
use device::machine;

pub use block_wide::BlockWide;
pub use disjoint::Disjoint;
pub use disjoint2::Disjoint2;
pub use gpu_device_macros::kernel;
pub use half::{bf16, f16};
pub use matrix::Matrix;
pub use owner::{BufferOwner, Chunks, MatrixOwner, Patches, PerBlock, PerThread, PerWarp};
pub use owner::{RowPerBlock, RowPerWarp, SharedOwner, TileShare, Tiles, Warpgroups};
pub use ring::{Bits, Feed, OneTile, Ring, Source, Stage, Staged, Tiled, Transposed};
pub use scatter::{Append, Scatter};
pub use shared::{
    DYNAMIC, Dense, Layout, Padded, Shared, Shared2, SharedAtomics, Swizzled, Writes, publish,
};
pub use sums::{Half, LeftFactor, PerRow, RightFactor, Stored, Sums};
pub use thread::barrier;
pub use tile::Tile;
pub use vector::Vector;

/// Whether this code is compiled for a GPU. It is false in the host's program and in tests.
pub const ON_GPU: bool = cfg!(gpu_device);

/// The NVIDIA target that this code is compiled for, such as 90 for `sm_90`. It is `None` for AMD's
/// GPUs and for the CPU.
///
/// It is known while compiling, so a branch that is not taken may hold [`ptx!`] that the target lacks.
#[inline]
pub fn nvidia_arch() -> Option<u32> {
    machine::nvidia_arch()
}

/// The same items, in a loop that is unrolled if their number is known while compiling, as in `for k in unrolled(0..16)`.
///
/// A loop over a small array is unrolled without this. None is unrolled to more than about 16,000 instructions.
#[inline]
pub fn unrolled<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    let (mut items, mut round) = (items.into_iter(), 0usize);
    let most = items.size_hint().1;
    std::iter::from_fn(move || {
        // LLVM cannot work out the length of some iterators, such as `1..=8`. The call keeps this test apart from theirs.
        if Some(round) == most {
            assert!(
                items.next().is_none(),
                "the iterator has more items than its `size_hint` says"
            );
            return None;
        }
        machine::unroll(round);
        round = round.wrapping_add(1);
        items.next()
    })
}

/// What only the macros use.
#[doc(hidden)]
pub mod __private {
    pub use gpu_device_macros::{launch, ptx};

    #[cfg(not(gpu_device))]
    pub use crate::cpu::arguments;
    pub use crate::entry::{Address, Description, Entry, Frame, register};
    pub use crate::print::print;
    pub use crate::ptx::{Register, not_on_a_gpu};

    /// The FNV-1a hash of 32 bits. gpu-runtime has its twin.
    pub const fn number_of(text: &str) -> usize {
        let (mut hash, mut rest) = (0x811c_9dc5_u32, text.as_bytes());
        while let [byte, later @ ..] = rest {
            (hash, rest) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), later);
        }
        hash as usize
    }
}
