//! The random types and kernels that `build/random.rs` made, and their cases.

use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Error, Launch};

mod generated {
    gpu_runtime::include_kernels!("random");
}
pub use cases::{kernels, types};
pub use generated::echo;

/// Launches one kernel with its case's arguments, and a buffer for their leaves.
pub type Launcher<'a> = &'a dyn Fn(&CudaStream, Launch, &mut CudaSlice<i64>) -> Result<(), Error>;

/// A check of one mirrored type.
pub trait TypeCheck {
    /// `leaves` reads a `T`'s leaves, which are `expected` in the device's `value_<index>`.
    fn compare<T: Copy>(&self, index: usize, leaves: fn(T) -> Vec<i64>, expected: &[i64]);
}

#[allow(unused, clippy::all, clippy::undocumented_unsafe_blocks)]
mod cases {
    use std::ffi::c_void;

    use gpu_runtime::Ptr;
    use gpu_runtime::types::*;

    use super::echo::*;
    use super::{Launcher, TypeCheck};

    /// Lets a case call `get` on a field without knowing whether it is `Unaligned`.
    trait Plain: Copy {
        fn get(&self) -> Self {
            *self
        }
    }
    impl<T: Copy> Plain for T {}

    include!(concat!(env!("OUT_DIR"), "/random_cases.rs"));
}
