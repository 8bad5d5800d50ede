//! One argument of a launch, with its type erased but remembered.
//!
//! An argument is *quiet* if it has no event to wait for or to record. A launch whose arguments
//! are all quiet needs only the place of each value.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use super::buffer::{Access, Memory, acquire_input};
use super::order::{Order, Pending};
use super::pointers::{Input, Output, Word};
use crate::parameter::{Given, Type};

/// An argument for [`Kernel::launch`](crate::Kernel::launch).
pub struct Arg<'a> {
    given: Given,
    source: Source,
    borrow: PhantomData<&'a ()>,
}

enum Source {
    /// The place of a value that is passed as it is.
    Value(*const c_void),
    /// A device address that needs no ordering.
    Address(u64),
    /// A borrowed buffer, whose address comes with events to wait for and to record.
    Buffer {
        buffer: *mut (),
        acquire: Acquire,
        /// Its address, if only a stream that tracks events would have anything to wait for.
        quiet_address: Option<u64>,
    },
    /// The same address as the argument before this one. A memref passes its address twice.
    Previous,
}

/// [`Order::acquire`] for the buffer type that was erased.
type Acquire = for<'s> unsafe fn(*mut (), &'s Order<'s>) -> (u64, Pending<'s>);

/// An argument whose waits have been queued. The cases are those of [`Source`].
pub(crate) enum Bound<'a> {
    Value(*const c_void),
    Address(u64, Pending<'a>),
    Previous,
}

impl<'a> Arg<'a> {
    /// For a parameter passed by value.
    #[inline]
    pub fn value<T: 'static>(value: &'a T) -> Self {
        let source = Source::Value(std::ptr::from_ref(value).cast());
        Self::new(Given::Value(Type::of::<T>()), source)
    }

    /// As [`value`](Self::value), for a type that may have no size. In C++ an empty struct has one
    /// byte, which the driver reads.
    #[doc(hidden)]
    #[inline]
    pub fn generic<T: 'static>(value: &'a T) -> Self {
        if size_of::<T>() == 0 { Self::value(&0u8) } else { Self::value(value) }
    }

    /// For `const T*`.
    #[inline]
    pub fn input<T>(pointer: impl Input<T> + 'a) -> Self {
        pointer.into_arg()
    }

    /// For `T*`.
    #[inline]
    pub fn output<T>(pointer: impl Output<T> + 'a) -> Self {
        pointer.into_arg()
    }

    #[doc(hidden)]
    #[inline]
    pub fn word<T>(word: impl Word<T> + 'a) -> Self {
        word.into_arg()
    }

    #[inline]
    fn new(given: Given, source: Source) -> Self {
        Self { given, source, borrow: PhantomData }
    }

    #[inline]
    pub(super) fn address<T: 'static>(address: u64) -> Self {
        Self::new(Given::Exclusive(Type::of::<T>()), Source::Address(address))
    }

    #[inline(always)]
    pub(super) fn shared<T: 'static, B: DevicePtr<T>>(buffer: &'a B) -> Self {
        let acquire: Acquire = |buffer, order| {
            // SAFETY: `bind` passes the `&'a B` from below, and keeps the result within `'a`.
            let buffer = unsafe { &*buffer.cast::<B>() };
            let (address, pending) = acquire_input::<T, B>(buffer, order);
            // SAFETY: only the lifetime changes, to one that `bind` bounds by `'a`.
            (address, unsafe { std::mem::transmute::<Pending<'_>, Pending<'_>>(pending) })
        };
        let is_quiet = Memory::of::<T, B>().is_quiet(buffer.stream());
        let quiet_address = is_quiet.then(|| address_alone(buffer.device_ptr(buffer.stream())));
        let buffer = std::ptr::from_ref(buffer).cast_mut().cast();
        let source = Source::Buffer { buffer, acquire, quiet_address };
        Self::new(Given::Shared(Type::of::<T>()), source)
    }

    #[inline(always)]
    pub(super) fn exclusive<T: 'static, B: DevicePtrMut<T>>(buffer: &'a mut B) -> Self {
        let acquire: Acquire = |buffer, order| {
            // SAFETY: `bind` passes the `&'a mut B` from below, once, and keeps the
            // result within `'a`.
            let buffer = unsafe { &mut *buffer.cast::<B>() };
            let owner = buffer.stream().clone();
            let usage = (Memory::of::<T, B>(), Access::Write);
            let (address, pending) = order.acquire(usage, &owner, |on| buffer.device_ptr_mut(on));
            // SAFETY: only the lifetime changes, to one that `bind` bounds by `'a`.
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
        let source = Source::Buffer { buffer, acquire, quiet_address };
        Self::new(Given::Exclusive(Type::of::<T>()), source)
    }

    /// The same pointer, for the parameter right after this one's.
    pub(super) fn again(&self) -> Self {
        Self::new(self.given, Source::Previous)
    }

    #[inline]
    pub(crate) fn given(&self) -> Given {
        self.given
    }

    /// Where its value is, for a launch that orders nothing. `None` if it has events to wait for.
    #[inline(always)]
    pub(crate) fn quiet_slot(&self, previous: *mut c_void) -> Option<*mut c_void> {
        match &self.source {
            Source::Value(value) => Some(value.cast_mut()),
            Source::Previous => Some(previous),
            Source::Address(address) | Source::Buffer { quiet_address: Some(address), .. } => {
                Some(std::ptr::from_ref(address).cast_mut().cast())
            }
            Source::Buffer { quiet_address: None, .. } => None,
        }
    }

    /// Makes the launch's stream wait for a buffer's earlier users.
    #[inline(always)]
    pub(crate) fn bind(self, order: &'a Order<'a>) -> Bound<'a> {
        match self.source {
            Source::Value(value) => Bound::Value(value),
            Source::Previous => Bound::Previous,
            Source::Address(address) => Bound::Address(address, Pending::Nothing),
            Source::Buffer { quiet_address: Some(address), .. } if !order.uses_events() => {
                Bound::Address(address, Pending::Nothing)
            }
            Source::Buffer { buffer, acquire, .. } => {
                // SAFETY: the two were paired by `shared` or `exclusive`, the borrow lasts for
                // `'a`, and `self` is consumed.
                let (address, pending) = unsafe { acquire(buffer, order) };
                Bound::Address(address, pending)
            }
        }
    }
}

/// The guard of a quiet buffer would do nothing when dropped, at the cost of a call.
#[inline(always)]
fn address_alone((address, guard): (u64, SyncOnDrop<'_>)) -> u64 {
    std::mem::forget(guard);
    address
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arg({})", self.given)
    }
}
