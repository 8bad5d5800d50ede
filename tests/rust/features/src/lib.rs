//! Kernels that use each part of gpu-device. The tests run them on the CPU, and on a GPU.

pub mod atomics;
pub mod block;
pub mod buffers;
pub mod copies;
pub mod crates;
pub mod faults;
pub mod generic;
pub mod language;
pub mod numbers;
pub mod owners;
pub mod slow;
pub mod together;

/// It is exported from here alone, so the host has to find this path.
pub use generic::hidden::Negate;
