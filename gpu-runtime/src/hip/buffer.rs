//! Memory on the GPU, and views of its parts.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError, SyncOnDrop};

use super::api::{Answer, Fault, answer, api, code, pointer};
use super::backend::Hip;
use super::context::Context;
use super::order::{Acquired, Order, Users};
use crate::backend::{Acquire, Borrow};
use crate::buffer::{Access, downcast, slices};
use crate::target::Vendor;

/// Elements of type `T` in the memory of one AMD GPU. Dropping it waits for that GPU's work.
///
/// It has cudarc's `DevicePtr`, since launchers take buffers through that trait. It is no use to cudarc itself, whose
/// copies fail with it, and `DeviceSlice::stream` panics.
pub struct Buffer<T> {
    span: Span,
    element: PhantomData<T>,
}

/// A part of a [`Buffer`] that kernels read.
pub struct View<'a, T> {
    span: Span,
    borrow: PhantomData<&'a [T]>,
}

/// A part of a [`Buffer`] that kernels may write.
pub struct ViewMut<'a, T> {
    span: Span,
    borrow: PhantomData<&'a mut [T]>,
}

slices!(Vendor::Amd; shared: View<'_, T>; exclusive: Buffer<T>, ViewMut<'_, T>);

/// Some elements of an allocation, without their type.
#[derive(Clone)]
pub struct Span {
    pub address: u64,
    pub(super) len: usize,
    allocation: Arc<Allocation>,
}

pub struct Allocation {
    pub(super) address: u64,
    context: &'static Context,
    users: Users,
}

impl Allocation {
    /// The context must be current.
    pub(super) fn new(context: &'static Context, bytes: usize) -> Answer<Self> {
        // SAFETY: the pointer is valid.
        let address = answer(|address| unsafe { api().hipMalloc(address, bytes) })?;
        Ok(Self { address: address.expose_provenance() as u64, context, users: Users::default() })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: nothing new can use the memory, and `hipFree` waits for all of the GPU's work.
        let _ =
            self.context.select().and_then(|()| unsafe { api().hipFree(pointer(self.address)) });
    }
}

impl Span {
    pub(super) fn ordinal(&self) -> usize {
        self.allocation.context.ordinal()
    }

    /// Makes the order's stream wait for the earlier users. Another GPU's memory is a fault of the order.
    pub(super) fn acquire(&self, order: &Order, access: Access) -> Option<Acquired<'_>> {
        let is_here = order.is_of(self.ordinal());
        order.note(if is_here { Ok(()) } else { Err(Fault(code::hipErrorInvalidDevice)) });
        is_here.then(|| order.acquire(&self.allocation.users, access))
    }

    /// Erases it for a launch.
    #[inline(always)]
    pub fn lend(&self, access: Access) -> Borrow {
        /// # Safety
        /// It points to a span that outlives the order.
        unsafe fn acquire<'s, const WRITES: bool>(
            span: *mut (),
            order: &'s Order<'_>,
        ) -> (u64, Option<Acquired<'s>>) {
            // SAFETY: the caller's promise.
            let span = unsafe { &*span.cast::<Span>() };
            (span.address, span.acquire(order, if WRITES { Access::Write } else { Access::Read }))
        }
        let acquire: Acquire<Hip> =
            if access == Access::Write { acquire::<true> } else { acquire::<false> };
        Borrow::new::<Hip>(std::ptr::from_ref(self).cast_mut().cast(), acquire, None)
    }

    #[track_caller]
    fn part<T>(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(start) => Some(*start),
            Bound::Excluded(start) => start.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.checked_add(1),
            Bound::Excluded(end) => Some(*end),
            Bound::Unbounded => Some(self.len),
        };
        let bounds = start.zip(end).filter(|(start, end)| start <= end && *end <= self.len);
        let Some((start, end)) = bounds else {
            panic!("the range is not within {} elements", self.len)
        };
        let address = self.address + (start * size_of::<T>()) as u64;
        Self { address, len: end - start, allocation: self.allocation.clone() }
    }
}

/// `None` for a type that is not one of this module's.
#[inline(always)]
pub fn span_of<'a, T: 'a, B>(buffer: &'a B) -> Option<&'a Span> {
    // SAFETY: each of these is covariant in its lifetime, or has none.
    unsafe {
        (downcast::<B, Buffer<T>>(buffer).map(|buffer| &buffer.span))
            .or_else(|| Some(&downcast::<B, View<'a, T>>(buffer)?.span))
            .or_else(|| Some(&downcast::<B, ViewMut<'a, T>>(buffer)?.span))
    }
}

impl<T> Buffer<T> {
    /// # Safety
    /// The elements are written before they are read.
    pub(super) unsafe fn uninit(context: &'static Context, len: usize) -> Answer<Self> {
        let bytes = len.checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
        context.make_current()?;
        let allocation =
            Arc::new(Allocation::new(context, bytes.ok_or(Fault(code::hipErrorOutOfMemory))?)?);
        Ok(Self {
            span: Span { address: allocation.address, len, allocation },
            element: PhantomData,
        })
    }
}

macro_rules! readable {
    ($($name:ident $(<$life:lifetime>)?),*) => {$(
        impl<T> $name<$($life,)? T> {
            /// How many elements it has.
            pub fn len(&self) -> usize {
                self.span.len
            }

            /// Whether it has none.
            pub fn is_empty(&self) -> bool {
                self.span.len == 0
            }

            /// A view of some elements.
            ///
            /// # Panics
            /// If the range is not within it, as for a slice.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
                View { span: self.span.part::<T>(range), borrow: PhantomData }
            }

            /// A view of all of it.
            pub fn as_view(&self) -> View<'_, T> {
                self.slice(..)
            }
        }

        impl<T> fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} elements at {:#x})", stringify!($name), self.span.len, self.span.address)
            }
        }

        impl<T> DeviceSlice<T> for $name<$($life,)? T> {
            fn len(&self) -> usize {
                self.span.len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                panic!("a buffer on an AMD GPU has no CUDA stream. Copy it over with `download` and `upload`")
            }
        }

        impl<T> DevicePtr<T> for $name<$($life,)? T> {
            fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
                refuse_cuda(stream)
            }
        }
    )*};
}

readable!(Buffer, View<'_>, ViewMut<'_>);

macro_rules! writable {
    ($($buffer:ty),*) => {$(
        impl<T> $buffer {
            /// A view of some elements, for writing.
            ///
            /// # Panics
            /// If the range is not within it, as for a slice.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
                ViewMut { span: self.span.part::<T>(range), borrow: PhantomData }
            }

            /// A view of all of it, for writing.
            pub fn as_view_mut(&mut self) -> ViewMut<'_, T> {
                self.slice_mut(..)
            }

            /// The elements before this index, and the rest.
            ///
            /// # Panics
            /// If the index is past the end.
            #[track_caller]
            pub fn split_at_mut(&mut self, index: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
                let view = |span| ViewMut { span, borrow: PhantomData };
                (view(self.span.part::<T>(..index)), view(self.span.part::<T>(index..)))
            }
        }

        impl<T> DevicePtrMut<T> for $buffer {
            fn device_ptr_mut<'s>(&'s mut self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
                refuse_cuda(stream)
            }
        }
    )*};
}

writable!(Buffer<T>, ViewMut<'_, T>);

/// Gives cudarc a null address, and an error that its call then reports.
fn refuse_cuda(stream: &CudaStream) -> (u64, SyncOnDrop<'_>) {
    stream.context().record_err::<()>(Err(DriverError(CUresult::CUDA_ERROR_INVALID_DEVICE)));
    (0, SyncOnDrop::Record(None))
}
