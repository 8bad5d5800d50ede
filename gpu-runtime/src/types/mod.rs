//! Rust types for CUDA's own, with the device's size and alignment, and the pieces that generated
//! structs are made of.

#[allow(missing_docs, reason = "only generated code uses it")]
pub(crate) mod bits;
mod layout;
mod vector;

pub use layout::{Padding, Unaligned};
pub use vector::*;

/// Lets a type be the element of a cudarc buffer.
macro_rules! plain_data {
    ($name:ty) => {
        // SAFETY: it is `repr(C)` or transparent over numbers, with the device's layout.
        unsafe impl cudarc::driver::DeviceRepr for $name {}
        // SAFETY: zero is a valid value of each of those numbers.
        unsafe impl cudarc::driver::ValidAsZeroBits for $name {}
    };
}
use plain_data;

/// `CUtensorMap`: the descriptor of a tensor for the bulk copy engine (TMA).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(128))]
pub struct TensorMap([u64; 16]);

/// Stands in for cudarc's type of this name, which its bindings for CUDA 11 lack.
#[allow(dead_code, unnameable_types)]
mod before_cuda_12 {
    #[repr(C)]
    pub struct CUtensorMap {
        pub opaque: [u64; 16],
    }
}

#[allow(unused_imports)]
use before_cuda_12::CUtensorMap;

// No `cfg` shows which bindings cudarc has. Inside this block, its `CUtensorMap` hides the
// stand-in wherever it exists.
const _: () = {
    #[allow(unused_imports)]
    use cudarc::driver::sys::*;

    impl TensorMap {
        /// The out-parameter for `cuTensorMapEncodeTiled` and its siblings in
        /// `cudarc::driver::sys`.
        pub fn as_mut_ptr(&mut self) -> *mut CUtensorMap {
            std::ptr::from_mut(self).cast()
        }
    }

    impl From<CUtensorMap> for TensorMap {
        fn from(map: CUtensorMap) -> Self {
            Self(map.opaque)
        }
    }
};

/// `cudaTextureObject_t`: the handle that `cuTexObjectCreate` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct TextureObject(pub u64);

/// `cudaSurfaceObject_t`: the handle that `cuSurfObjectCreate` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SurfaceObject(pub u64);

plain_data!(TensorMap);
plain_data!(TextureObject);
plain_data!(SurfaceObject);
