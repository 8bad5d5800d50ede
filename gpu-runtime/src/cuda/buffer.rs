//! Tells cudarc's kinds of buffer apart, and reaches the write event of one that is only borrowed.

use std::mem::transmute;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DriverError, SyncOnDrop, UnifiedSlice,
    UnifiedView, UnifiedViewMut,
};

use super::borrowed::BorrowedMemory;
use super::driver;
use super::order::{Order, Pending, event_of};
use super::shared_input::SharedInput;
use crate::buffer::{Access, downcast, is, slices};
use crate::target::Vendor;

slices! {
    Vendor::Nvidia;
    shared: CudaView<'_, T>, UnifiedView<'_, T>, SharedInput<'_, T>;
    exclusive: BorrowedMemory<T>, CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>
}

/// Where a buffer's type says that its memory is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Memory {
    Device,
    /// It has one event, which cudarc always waits for.
    Unified,
    /// A type of the user's own, which may wrap either.
    Unknown,
}

impl Memory {
    /// An optimised build makes this a constant.
    #[inline(always)]
    pub fn of<T, B>() -> Self {
        if is::<B, CudaSlice<T>>()
            || is::<B, CudaView<T>>()
            || is::<B, CudaViewMut<T>>()
            || is::<B, SharedInput<T>>()
            || is::<B, BorrowedMemory<T>>()
        {
            Self::Device
        } else if is::<B, UnifiedSlice<T>>()
            || is::<B, UnifiedView<T>>()
            || is::<B, UnifiedViewMut<T>>()
        {
            Self::Unified
        } else {
            Self::Unknown
        }
    }

    /// Whether `device_ptr` waits for nothing, for a buffer whose own stream is `owner`.
    #[inline(always)]
    pub fn is_quiet(self, owner: &CudaStream) -> bool {
        self == Self::Device && !owner.context().is_managing_stream_synchronization()
    }
}

/// `None` unless it is in device memory.
#[inline(always)]
fn view_of<'a, T: 'a, B>(buffer: &'a B) -> Option<CudaView<'a, T>> {
    // SAFETY: each of these only borrows, or has no lifetime.
    unsafe {
        (downcast::<B, CudaSlice<T>>(buffer).map(CudaSlice::as_view))
            .or_else(|| Some(downcast::<B, CudaView<'a, T>>(buffer)?.slice(..)))
            .or_else(|| Some(downcast::<B, CudaViewMut<'a, T>>(buffer)?.as_view()))
            .or_else(|| Some(downcast::<B, SharedInput<'a, T>>(buffer)?.view()))
            .or_else(|| Some(downcast::<B, BorrowedMemory<T>>(buffer)?.as_view()))
    }
}

/// Whether it is a part of an allocation in device memory, whose own length it does not tell.
#[inline(always)]
pub(super) fn is_view<T, B>() -> bool {
    Memory::of::<T, B>() == Memory::Device
        && !is::<B, CudaSlice<T>>()
        && !is::<B, BorrowedMemory<T>>()
}

/// As `device_ptr`, but for device memory the guard has the write event, and the stream waits for both.
#[inline]
pub(super) fn with_write_event<'a, T: 'a, B: DevicePtr<T>>(
    buffer: &'a B,
    stream: &'a CudaStream,
) -> (u64, SyncOnDrop<'a>) {
    let Some(view) = view_of::<T, B>(buffer) else { return buffer.device_ptr(stream) };
    // SAFETY: cudarc declares the two views with the same fields in the same order, which rustc lays
    // out alike. The exclusive one only gives its address and its events, and writes nothing.
    unsafe { transmute::<CudaView<'a, T>, CudaViewMut<'a, T>>(view) }.view_ptr_mut(stream)
}

/// [`Order::acquire`] for a buffer that the launch only reads.
#[inline]
pub(super) fn acquire_input<'a, T: 'a, B: DevicePtr<T>>(
    buffer: &'a B,
    order: &'a Order<'a>,
) -> (u64, Pending<'a>) {
    // SAFETY: it only borrows.
    let shared = unsafe { downcast::<B, SharedInput<'a, T>>(buffer) };
    shared.and_then(|shared| shared.acquire(order)).unwrap_or_else(|| {
        let usage = (Memory::of::<T, B>(), Access::Read);
        order.acquire(usage, buffer.stream(), |on| with_write_event(buffer, on))
    })
}

pub(super) const TOO_LONG: &str =
    "has more elements than its memory holds. The size of its allocation has overflowed";

/// cudarc lets a size in bytes wrap around, and then allocates less than the length says.
pub(super) fn has_its_length<T, B: DevicePtr<T>>(buffer: &B, stream: &CudaStream) -> bool {
    let bytes =
        buffer.len().checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
    let Some(bytes) = bytes else { return false };
    if bytes == 0 || !is_view::<T, B>() {
        return true;
    }
    // What a capture allocates has no memory until its graph runs.
    address_of(buffer, stream).is_ok_and(|address| driver::is_allocated(address, bytes))
        || driver::is_capturing(stream)
}

#[inline]
pub(super) fn address_of<T, B: DevicePtr<T>>(
    buffer: &B,
    stream: &CudaStream,
) -> Result<u64, DriverError> {
    let ask = |stream: &CudaStream| {
        let (address, guard) = buffer.device_ptr(stream);
        let _ = event_of(guard);
        address
    };
    match Memory::of::<T, B>().is_quiet(buffer.stream()) {
        true => Ok(ask(buffer.stream())),
        false => driver::without_waiting(stream, buffer.stream(), ask),
    }
}
