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
//! It writes to buffers through [`Disjoint`], [`Disjoint2`] and [`atomic`]s, and the threads of a
//! block exchange values through [`Shared`] memory and [`warp`] shuffles.

pub mod atomic;
#[cfg(not(gpu_device))]
pub mod cpu;
#[cfg(gpu_device)]
mod device;
mod disjoint;
mod entry;
pub mod math;
mod matrix;
mod print;
mod ptx;
mod shared;
pub mod thread;
pub mod vector;
pub mod warp;

// The two modules have the same functions, from which all the others are made.
#[cfg(not(gpu_device))]
use cpu::machine;
#[cfg(gpu_device)]
use device::machine;

pub use disjoint::{Chunks, Disjoint, PerBlock, PerThread};
pub use gpu_device_macros::kernel;
pub use half::{bf16, f16};
pub use matrix::{Disjoint2, RowPerBlock, RowPerWarp};
pub use shared::{DYNAMIC, Shared, SharedAtomics, Writes, publish};
pub use thread::barrier;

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
