//! Erases the type of a buffer that a launch borrows, which is cudarc's or implements its traits.

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use super::Cuda;
use super::buffer::{Memory, acquire_input};
use super::order::Pending;
use crate::backend::{Acquire, Borrow};
use crate::buffer::Access;

#[inline(always)]
pub fn shared<T: 'static, B: DevicePtr<T>>(buffer: &B) -> Borrow {
    let acquire: Acquire<Cuda> = |buffer, order| {
        // SAFETY: this is the reference from below, and the result is kept within its borrow.
        let buffer = unsafe { &*buffer.cast::<B>() };
        let (address, pending) = acquire_input::<T, B>(buffer, order);
        // SAFETY: only the lifetime changes, to one that the borrow bounds.
        (address, unsafe { std::mem::transmute::<Pending<'_>, Pending<'_>>(pending) })
    };
    let is_quiet = Memory::of::<T, B>().is_quiet(buffer.stream());
    let quiet_address = is_quiet.then(|| address_alone(buffer.device_ptr(buffer.stream())));
    let buffer = std::ptr::from_ref(buffer).cast_mut().cast();
    Borrow::new::<Cuda>(buffer, acquire, quiet_address)
}

#[inline(always)]
pub fn exclusive<T: 'static, B: DevicePtrMut<T>>(buffer: &mut B) -> Borrow {
    let acquire: Acquire<Cuda> = |buffer, order| {
        // SAFETY: this is the reference from below, which is used once, and the result is kept within its borrow.
        let buffer = unsafe { &mut *buffer.cast::<B>() };
        let owner = buffer.stream().clone();
        let usage = (Memory::of::<T, B>(), Access::Write);
        let (address, pending) = order.acquire(usage, &owner, |on| buffer.device_ptr_mut(on));
        // SAFETY: only the lifetime changes, to one that the borrow bounds.
        (address, unsafe { std::mem::transmute::<Pending<'_>, Pending<'_>>(pending) })
    };
    let is_quiet = Memory::of::<T, B>().is_quiet(buffer.stream());
    let quiet_address = is_quiet.then(|| {
        // The stream is borrowed from the buffer, and to clone its `Arc` would cost
        // each launch.
        let stream = std::ptr::from_ref::<CudaStream>(buffer.stream());
        // SAFETY: the buffer is one of cudarc's, whose `device_ptr_mut` leaves its
        // stream alone.
        address_alone(buffer.device_ptr_mut(unsafe { &*stream }))
    });
    let buffer = std::ptr::from_mut(buffer).cast();
    Borrow::new::<Cuda>(buffer, acquire, quiet_address)
}

/// The guard of a quiet buffer would do nothing when dropped, at the cost of a call.
#[inline(always)]
fn address_alone((address, guard): (u64, SyncOnDrop<'_>)) -> u64 {
    std::mem::forget(guard);
    address
}
