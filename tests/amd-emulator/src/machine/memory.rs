//! The memory that the GPU may touch. It is the host's own, at the same addresses.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::RwLock;

use super::Result;

/// What memory holds until it is written, so that nothing passes by finding zeros.
pub const UNWRITTEN: u8 = 0xcd;

/// The size of each allocation, by its address.
static ALLOCATIONS: RwLock<BTreeMap<u64, usize>> = RwLock::new(BTreeMap::new());

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes.max(1), if bytes <= 64 { 256 } else { 4096 }).unwrap()
}

pub fn allocate(bytes: usize, fill: u8) -> u64 {
    // SAFETY: the size is not zero, and the fill stays within it.
    let address = unsafe {
        let start = alloc::alloc(layout(bytes));
        start.write_bytes(fill, bytes);
        start.expose_provenance() as u64
    };
    ALLOCATIONS.write().unwrap().insert(address, bytes);
    address
}

pub fn free(address: u64) {
    let bytes = ALLOCATIONS.write().unwrap().remove(&address).unwrap_or_else(|| {
        crate::fail(format_args!("{address:#x} was freed, and is no allocation"))
    });
    // SAFETY: `allocate` made it with this layout.
    unsafe { alloc::dealloc(pointer(address), layout(bytes)) }
}

pub fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// The pointer to so many bytes, if they are within one allocation.
pub fn checked(address: u64, bytes: usize) -> Result<*mut u8> {
    match ALLOCATIONS.read().unwrap().range(..=address).next_back() {
        Some((start, size)) if (address - start).saturating_add(bytes as u64) <= *size as u64 => {
            Ok(pointer(address))
        }
        _ => Err(format!("the {bytes} bytes at {address:#x} are in no allocation")),
    }
}

/// Any bytes must be a valid `T`.
pub fn read<T: Copy>(address: u64) -> Result<T> {
    // SAFETY: the range has been checked.
    Ok(unsafe { checked(address, size_of::<T>())?.cast::<T>().read_unaligned() })
}
