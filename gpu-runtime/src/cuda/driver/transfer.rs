//! Copies of any `Copy` type, and waiting for a stream.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, DevicePtrMut, DeviceRepr, DriverError, SyncOnDrop, result,
};

use super::memory::wait_for;
use crate::error::Error;

/// A stream, with the `Arc` that holds it if the caller had one.
pub(crate) type Holder<'a> = (&'a CudaStream, Option<&'a Arc<CudaStream>>);

pub(crate) fn synchronize(stream: &CudaStream) -> Result<(), Error> {
    stream.synchronize().map_err(Error::on_device(stream.context().ordinal()))
}

#[repr(transparent)]
struct Bytes<T>(T);

// SAFETY: it is only ever copied, and is never an argument.
unsafe impl<T: Copy> DeviceRepr for Bytes<T> {}

pub(crate) fn upload<T: Copy>(stream: Holder, values: &[T]) -> Result<CudaSlice<T>, Error> {
    if super::is_capturing(stream.0) {
        return Err(Error::Capturing);
    }
    let stream = &owner_of_buffers(stream);
    let failed = Error::on_device(stream.context().ordinal());
    // SAFETY: `Bytes<T>` has the layout of `T`.
    let wrapped =
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast::<Bytes<T>>(), values.len()) };
    let buffer = stream.clone_htod(wrapped).map_err(failed)?;
    // The new buffer's events will know nothing of the copy.
    wait_for(stream).map_err(failed)?;
    // SAFETY: the allocation holds so many valid values, and nothing else owns it.
    Ok(unsafe { stream.upgrade_device_ptr(buffer.leak(), values.len()) })
}

/// The stream to allocate on. A buffer holds its stream, so for one that is only a reference this is its context's
/// default stream.
pub(crate) fn owner_of_buffers((stream, shared): Holder) -> Arc<CudaStream> {
    shared.cloned().unwrap_or_else(|| stream.context().default_stream())
}

/// Makes a buffer of memory that is ready after the stream's present work.
///
/// # Safety
/// The address has so many valid values. The result is leaked and never dropped, and the stream outlives it.
pub(crate) unsafe fn wrap_memory<T>(
    stream: &CudaStream,
    address: u64,
    len: usize,
) -> Result<ManuallyDrop<CudaSlice<T>>, Error> {
    let context = stream.context();
    let failed = Error::on_device(context.ordinal());
    context.bind_to_thread().map_err(failed)?;
    if context.is_event_tracking() {
        // cudarc panics if it cannot make the buffer's events, as after a kernel's fault.
        context.new_event(None).map_err(failed)?;
    }
    // SAFETY: the caller's promise.
    let mut buffer = ManuallyDrop::new(unsafe {
        context.wrap_borrowed_stream(stream.cu_stream()).upgrade_device_ptr(address, len)
    });
    if !super::is_capturing(stream) {
        // cudarc's own guard would record nothing while its context value has one stream.
        let event = super::without_waiting(stream, stream, |deaf| {
            match &mut buffer.device_ptr_mut(deaf).1 {
                SyncOnDrop::Record(target) => target.take().map(|(event, _)| event),
                SyncOnDrop::Sync(_) => None,
            }
        });
        event
            .and_then(|event| event.map_or(Ok(()), |event| super::record_event(event, stream)))
            .map_err(failed)?;
    }
    Ok(buffer)
}

/// The values at an address, once the stream's work has ended. Its context must be current.
///
/// # Safety
/// There are so many valid values at the address.
pub(crate) unsafe fn read_all<T: Copy>(
    stream: &CudaStream,
    address: u64,
    len: usize,
) -> Result<Vec<T>, Error> {
    let failed = Error::on_device(stream.context().ordinal());
    let mut values = Vec::with_capacity(len);
    // SAFETY: the caller's promise, and the copy has filled the vector before it gets its length.
    unsafe {
        if len * size_of::<T>() > 0 {
            let room = &mut values.spare_capacity_mut()[..len];
            result::memcpy_dtoh_async(room, address, stream.cu_stream()).map_err(failed)?;
        }
        wait_for(stream).map_err(failed)?;
        values.set_len(len);
    }
    Ok(values)
}

/// Allocates on `stream`, and waits, so that any stream can use the memory.
///
/// # Safety
/// The values are written before they are read.
pub(crate) unsafe fn allocate<T: Copy>(
    stream: &Arc<CudaStream>,
    len: usize,
) -> Result<CudaSlice<T>, DriverError> {
    // SAFETY: the allocation has room for so many values, and the rest is the caller's promise.
    let buffer = unsafe { stream.upgrade_device_ptr(stream.alloc::<Bytes<T>>(len)?.leak(), len) };
    wait_for(stream).map(|()| buffer)
}

/// # Safety
/// Both addresses have so many bytes, and the stream's context is current.
pub(crate) unsafe fn copy_on_device(
    stream: &CudaStream,
    destination: u64,
    source: u64,
    bytes: usize,
) -> Result<(), DriverError> {
    // SAFETY: the caller's promise.
    unsafe { result::memcpy_dtod_async(destination, source, bytes, stream.cu_stream()) }
}
