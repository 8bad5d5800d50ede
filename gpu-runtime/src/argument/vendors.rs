//! Gives each buffer to its vendor's back end. No other part of the arguments names a vendor.
//!
//! Launchers take any type with cudarc's `DevicePtr`, and Rust allows no second set of types beside such a one.
//! So HIP's buffers have that trait too, and are told apart here.

use cudarc::driver::{DevicePtr, DevicePtrMut};

use crate::backend::Borrow;
use crate::cuda;
use crate::pointer::Ptr;
#[cfg(feature = "hip")]
use crate::{buffer::Access, hip};

#[inline(always)]
pub(super) fn shared<T: 'static, B: DevicePtr<T>>(buffer: &B) -> Borrow {
    #[cfg(feature = "hip")]
    if let Some(span) = hip::span_of::<T, B>(buffer) {
        return span.lend(Access::Read);
    }
    cuda::borrow::shared(buffer)
}

#[inline(always)]
pub(super) fn exclusive<T: 'static, B: DevicePtrMut<T>>(buffer: &mut B) -> Borrow {
    #[cfg(feature = "hip")]
    if let Some(span) = hip::span_of::<T, B>(buffer) {
        return span.lend(Access::Write);
    }
    cuda::borrow::exclusive(buffer)
}

impl<T> Ptr<T> {
    /// A pointer to the first element of a buffer or view. Take it before a graph capture
    /// begins: asking cudarc for an address touches the buffer's events.
    pub fn of(buffer: &impl DevicePtr<T>) -> Self {
        #[cfg(feature = "hip")]
        if let Some(span) = hip::span_of::<T, _>(buffer) {
            return Self::from_address(span.address);
        }
        let (address, _guard) = buffer.device_ptr(buffer.stream());
        Self::from_address(address)
    }
}
