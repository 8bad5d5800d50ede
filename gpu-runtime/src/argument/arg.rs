//! One argument of a launch, with its type erased but remembered.
//!
//! An argument is *quiet* if it has no event to wait for or to record. A launch whose arguments
//! are all quiet needs only the place of each value.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use cudarc::driver::{DevicePtr, DevicePtrMut};

use super::pointers::{Input, Output, Word};
use super::vendors;
use crate::backend::{Backend, Borrow};
use crate::parameter::{Given, Type};
use crate::target::Vendor;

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
    Buffer(Borrow),
    /// The same address as the argument before this one. A memref passes its address twice.
    Previous,
}

/// An argument whose waits have been queued. The cases are those of [`Source`].
pub(crate) enum Bound<'a, B: Backend> {
    Value(*const c_void),
    Address(u64, B::Pending<'a>),
    Previous,
    /// A buffer of this vendor, which is not the stream's.
    Foreign(Vendor),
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
    #[inline]
    pub(crate) fn generic<T: 'static>(value: &'a T) -> Self {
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

    #[inline]
    pub(crate) fn word<T>(word: impl Word<T> + 'a) -> Self {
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
        Self::new(Given::Shared(Type::of::<T>()), Source::Buffer(vendors::shared(buffer)))
    }

    #[inline(always)]
    pub(super) fn exclusive<T: 'static, B: DevicePtrMut<T>>(buffer: &'a mut B) -> Self {
        Self::new(Given::Exclusive(Type::of::<T>()), Source::Buffer(vendors::exclusive(buffer)))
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
            Source::Address(address)
            | Source::Buffer(Borrow { quiet_address: Some(address), .. }) => {
                Some(std::ptr::from_ref(address).cast_mut().cast())
            }
            Source::Buffer(_) => None,
        }
    }

    /// Makes the launch's stream wait for a buffer's earlier users.
    #[inline(always)]
    pub(crate) fn bind<B: Backend>(self, order: &'a B::Order<'_>) -> Bound<'a, B> {
        match self.source {
            Source::Value(value) => Bound::Value(value),
            Source::Previous => Bound::Previous,
            Source::Address(address) => Bound::Address(address, Default::default()),
            Source::Buffer(Borrow { quiet_address: Some(address), .. })
                if B::skips_quiet_buffers(order) =>
            {
                Bound::Address(address, Default::default())
            }
            Source::Buffer(borrow) => {
                let foreign = Bound::Foreign(borrow.vendor);
                // SAFETY: the borrow lasts for `'a`.
                let acquired = unsafe { borrow.acquire::<B>(order) };
                acquired.map_or(foreign, |(address, pending)| Bound::Address(address, pending))
            }
        }
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arg({})", self.given)
    }
}
