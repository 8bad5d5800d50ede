//! Copies of any `Copy` type, and waiting for a stream.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, DriverError, result};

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
/// [`Error::Capturing`], or the driver's.
pub fn upload<T: Copy>(stream: &Arc<CudaStream>, values: &[T]) -> Result<CudaSlice<T>, Error> {
    if super::is_capturing(stream) {
        return Err(Error::Capturing);
    }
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

/// # Safety
/// The values are written before they are read.
pub(crate) unsafe fn allocate<T: Copy>(
    stream: &Arc<CudaStream>,
    len: usize,
) -> Result<CudaSlice<T>, DriverError> {
    // SAFETY: the allocation has room for so many values, and the rest is the caller's promise.
    unsafe { Ok(stream.upgrade_device_ptr(stream.alloc::<Bytes<T>>(len)?.leak(), len)) }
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
