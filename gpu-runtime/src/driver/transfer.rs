//! Copies of any `Copy` type, and waiting for a stream.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, result};

use super::memory::wait_for;
use crate::error::Error;
use crate::stream::Stream;

/// Waits until the stream's work has ended.
///
/// # Errors
/// [`Error::Panic`] if a kernel in Rust has panicked on the stream's device, or the driver's.
pub fn synchronize(stream: &impl Stream) -> Result<(), Error> {
    let stream = stream.cuda();
    stream.synchronize().map_err(Error::on_device(stream.context().ordinal()))
}

#[repr(transparent)]
struct Bytes<T>(T);

// SAFETY: it is only ever copied, and is never an argument.
unsafe impl<T: Copy> DeviceRepr for Bytes<T> {}

/// A new buffer with these values. Unlike cudarc's `clone_htod`, it needs no `DeviceRepr`, so it takes
/// the types that the host shares with kernels in Rust.
///
/// # Errors
/// The driver's.
pub fn upload<T: Copy>(stream: &Arc<CudaStream>, values: &[T]) -> Result<CudaSlice<T>, Error> {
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

/// The values of a buffer, once the work that writes them has ended.
///
/// # Errors
/// As for [`synchronize`].
///
/// # Safety
/// The buffer's address and length are true, and its values are valid.
pub(crate) unsafe fn read_all<T: Copy>(
    stream: &CudaStream,
    buffer: &impl DevicePtr<T>,
) -> Result<Vec<T>, Error> {
    let failed = Error::on_device(stream.context().ordinal());
    stream.context().bind_to_thread().map_err(failed)?;
    let len = buffer.len();
    let mut values = Vec::with_capacity(len);
    let (address, _guard) = buffer.device_ptr(stream);
    // SAFETY: the caller's promise, and the copy has filled the vector before it gets its length.
    unsafe {
        if buffer.num_bytes() > 0 {
            let room = &mut values.spare_capacity_mut()[..len];
            result::memcpy_dtoh_async(room, address, stream.cu_stream()).map_err(failed)?;
        }
        wait_for(stream).and(stream.context().check_err()).map_err(failed)?;
        values.set_len(len);
    }
    Ok(values)
}

/// A new buffer with the values of another.
///
/// # Safety
/// As for [`read_all`].
pub(crate) unsafe fn duplicate<T: Copy>(
    stream: &Arc<CudaStream>,
    buffer: &impl DevicePtr<T>,
) -> Result<CudaSlice<T>, Error> {
    // SAFETY: the allocation has room for so many values, which the copy gives it.
    unsafe {
        let room = stream.alloc::<Bytes<T>>(buffer.len())?;
        let mut copy = stream.upgrade_device_ptr(room.leak(), buffer.len());
        overwrite(stream, buffer, &mut copy)?;
        Ok(copy)
    }
}

/// Copies as many values as both have.
///
/// # Safety
/// As for [`read_all`].
pub(crate) unsafe fn overwrite<T: Copy>(
    stream: &CudaStream,
    from: &impl DevicePtr<T>,
    to: &mut CudaSlice<T>,
) -> Result<(), Error> {
    stream.context().bind_to_thread()?;
    let bytes = from.num_bytes().min(to.num_bytes());
    let (source, _read) = from.device_ptr(stream);
    let (destination, _written) = to.device_ptr_mut(stream);
    // SAFETY: both have so many bytes.
    Ok(unsafe { result::memcpy_dtod_async(destination, source, bytes, stream.cu_stream()) }?)
}
