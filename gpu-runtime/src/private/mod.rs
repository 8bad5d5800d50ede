//! What only generated code uses. Raise the number in `check_version` with any change to it.
#![allow(missing_docs, reason = "no person calls it")]

pub mod features;
mod launch;
mod tables;

// Rust 1.89 refuses `use $crate as …`.
pub use crate as runtime;
pub use crate::argument::{Buffers, memref};
pub use crate::module::{Image, KernelTable, ModuleTable, ValueKind, not_built};
pub use crate::parameter::Unit;
pub use crate::types::bits::{get_bits, get_signed_bits, set_bits};
pub use cudarc::driver::{DeviceRepr, ValidAsZeroBits};
pub use launch::{item, launch, launch_checked, launch_safe, value, word};
pub use tables::{Parameter, Resources, Target, global, kernel, kernel_in_rust, module, object};

pub mod contract {
    pub use crate::contract::*;
}

pub mod for_libraries {
    pub use crate as __rt;
}

/// Bytes aligned for the driver and for any element type that a file may hold.
#[repr(C, align(64))]
pub struct Aligned<const N: usize>(pub [u8; N]);

/// Bytes in a section where fatbins follow one another with no gap, as `cuobjdump` reads them.
#[repr(C, align(8))]
pub struct Adjacent<const N: usize>(pub [u8; N]);

/// Turns an integer into the enum that `map_type` names for it, or back.
///
/// # Safety
/// The two have the same size, and the bytes are a valid `To`.
pub const unsafe fn cast<From: Copy, To>(value: From) -> To {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&value) }
}

/// Fails constant evaluation unless the code was generated for this version of the crate.
// The attribute makes the error point at the generated code alone, and not into `core` too.
#[track_caller]
pub const fn check_version(generated: u32) {
    assert!(
        generated == 7,
        "gpu-build and gpu-runtime do not match: run `cargo update gpu-build gpu-runtime`, \
             and generate again any code that was made outside a build script"
    );
}
