//! The buffers that a safe launcher takes with their length.
//!
//! A safe launcher relies on what they say of themselves. So they are cudarc's own types, and not
//! all that implement its traits, which anyone can do without `unsafe`.

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DriverError,
    UnifiedSlice, UnifiedView, UnifiedViewMut,
};

use super::arg::Arg;
use super::borrowed::BorrowedMemory;
use super::buffer::{Memory, is_view};
use super::order::event_of;
use super::shared_input::SharedInput;
use crate::driver;
use crate::error::Error;
use crate::stream::Stream;

/// A cudarc buffer or view of `T`, in device or unified memory, or a [`BorrowedMemory`]. It is the argument for a
/// kernel's `&[T]`, and for a `const T*` with a contract.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a slice of `{T}`",
    note = "pass `&buffer` or `&view`, with elements of type `{T}` in the GPU's memory"
)]
pub trait Slice<T>: DevicePtr<T> + sealed::Sealed {}

/// One that a kernel may write, for a `Disjoint`, a slice of atomics, or a `T*` with a contract.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a buffer of `{T}` that the kernel writes",
    note = "pass `&mut buffer` or `&mut view`, with elements of type `{T}` in the GPU's memory"
)]
pub trait SliceMut<T>: Slice<T> + DevicePtrMut<T> {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! slices {
    (shared: $($shared:ty),*; exclusive: $($exclusive:ty),*) => {
        $(
            impl<T> sealed::Sealed for $shared {}
            impl<T> Slice<T> for $shared {}
        )*
        $(
            impl<T> sealed::Sealed for $exclusive {}
            impl<T> Slice<T> for $exclusive {}
            impl<T> SliceMut<T> for $exclusive {}
        )*
    };
}

slices! {
    shared: CudaView<'_, T>, UnifiedView<'_, T>, SharedInput<'_, T>;
    exclusive: BorrowedMemory<T>, CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>
}

/// Takes the buffers of one launch apart into addresses and sizes.
#[doc(hidden)]
pub struct Buffers<'s, S> {
    kernel: &'static str,
    stream: &'s S,
}

impl<'s, S: Stream> Buffers<'s, S> {
    #[inline]
    pub fn new(kernel: &'static str, stream: &'s S) -> Self {
        Self { kernel, stream }
    }

    #[inline]
    pub fn slice<'a, T: 'static>(
        &self,
        name: &str,
        buffer: &'a impl Slice<T>,
    ) -> Result<(Arg<'a>, usize), Error> {
        let len = self.len_of(name, buffer)?;
        Ok((if buffer.num_bytes() == 0 { dangling::<T>() } else { Arg::shared(buffer) }, len))
    }

    #[inline]
    pub fn slice_mut<'a, T: 'static>(
        &self,
        name: &str,
        buffer: &'a mut impl SliceMut<T>,
    ) -> Result<(Arg<'a>, usize), Error> {
        let len = self.len_of(name, buffer)?;
        Ok((if buffer.num_bytes() == 0 { dangling::<T>() } else { Arg::exclusive(buffer) }, len))
    }

    /// The sizes are the rows and the columns.
    #[inline]
    pub fn matrix<'a, T: 'static>(
        &self,
        name: &str,
        (buffer, columns): (&'a mut impl SliceMut<T>, usize),
    ) -> Result<(Arg<'a>, usize, usize), Error> {
        let (address, len) = self.slice_mut(name, buffer)?;
        if !len.is_multiple_of(columns) {
            return Err(self.refuse(format_args!(
                "`{name}` has {len} elements, which are not whole rows of {columns}"
            )));
        }
        Ok((address, len.checked_div(columns).unwrap_or(0), columns))
    }

    /// cudarc orders streams only within one context value, so another's buffer could be in use.
    #[inline]
    pub(crate) fn len_of<T: 'static, B: DevicePtr<T>>(
        &self,
        name: &str,
        buffer: &B,
    ) -> Result<usize, Error> {
        if !std::sync::Arc::ptr_eq(buffer.stream().context(), self.stream.cuda().context()) {
            return Err(self.refuse(format_args!(
                "`{name}` belongs to another `CudaContext` value than the stream. Make both from \
                 `gpu_runtime::context`"
            )));
        }
        if !has_its_length(buffer, self.stream.cuda()) {
            return Err(self.refuse(format_args!("`{name}` {TOO_LONG}")));
        }
        Ok(buffer.len())
    }

    /// Finds a buffer's address, and neither waits for nor records its events.
    #[inline]
    pub(crate) fn address_of<T, B: DevicePtr<T>>(&self, buffer: &B) -> Result<u64, Error> {
        address_of(buffer, self.stream.cuda()).map_err(Error::about(self.kernel))
    }

    #[cold]
    fn refuse(&self, reason: std::fmt::Arguments) -> Error {
        Error::invalid_launch(self.kernel, reason.to_string())
    }
}

/// An empty buffer's address may be null, which a Rust slice's never is.
#[inline]
fn dangling<'a, T: 'static>() -> Arg<'a> {
    Arg::address::<T>(align_of::<T>() as u64)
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
fn address_of<T, B: DevicePtr<T>>(buffer: &B, stream: &CudaStream) -> Result<u64, DriverError> {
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
