//! A device address with an element type.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

/// A typed raw device pointer: for null, in-place use, memory from another allocator, and
/// pointers inside structs.
///
/// It borrows nothing, so it is up to you to keep the memory alive and to order the streams that
/// use it.
#[repr(transparent)]
pub struct Ptr<T> {
    address: u64,
    element: PhantomData<fn() -> T>,
}

impl<T> Ptr<T> {
    /// The null pointer.
    pub const fn null() -> Self {
        Self::from_address(0)
    }

    /// A pointer to a device address, such as a `CUdeviceptr`.
    pub const fn from_address(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    /// The device address.
    pub const fn address(self) -> u64 {
        self.address
    }

    /// The device address as a raw pointer, for a library's host function. The CPU cannot read
    /// through it.
    pub const fn as_ptr(self) -> *mut T {
        std::ptr::without_provenance_mut(self.address as usize)
    }

    /// Whether this is the null pointer.
    pub const fn is_null(self) -> bool {
        self.address == 0
    }

    /// The same address with another element type.
    pub const fn cast<U>(self) -> Ptr<U> {
        Ptr::from_address(self.address)
    }

    /// The pointer `count` elements further on.
    pub const fn offset(self, count: isize) -> Self {
        let bytes = (count as i64).wrapping_mul(size_of::<T>() as i64);
        Self::from_address(self.address.wrapping_add_signed(bytes))
    }
}

// These are written out, because deriving would ask the same of `T`.
impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl<T> Eq for Ptr<T> {}

impl<T> Hash for Ptr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<T> fmt::Debug for Ptr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ptr({:#x})", self.address)
    }
}

// SAFETY: it is a `u64`, as a pointer is on the device.
unsafe impl<T> DeviceRepr for Ptr<T> {}
// SAFETY: zero is the null pointer.
unsafe impl<T> ValidAsZeroBits for Ptr<T> {}
