//! Copies out of a buffer, which are ordered against its other users as a launch is.

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

use super::buffer::with_write_event;
use super::order::event_of;
use super::slice::{Slice, TOO_LONG, has_its_length};
use crate::driver;
use crate::error::Error;
use crate::stream::Stream;

/// The values of a buffer or view, once the work that writes them has ended. Unlike cudarc's
/// `clone_dtoh`, it takes any `Copy` type.
///
/// # Errors
/// [`Error::Panic`] if a kernel in Rust has panicked on the stream's device, [`Error::Capturing`],
/// or the driver's.
pub fn download<T: Copy>(stream: &impl Stream, buffer: &impl Slice<T>) -> Result<Vec<T>, Error> {
    let stream = stream.cuda();
    let address = address_when_written("download", stream, buffer)?;
    // SAFETY: it is one of cudarc's own buffers, and its length has been checked.
    unsafe { driver::read_all(stream, address, buffer.len()) }
}

/// A new buffer with the values of another.
pub(crate) fn duplicate<T: Copy>(
    stream: &impl Stream,
    buffer: &impl Slice<T>,
) -> Result<CudaSlice<T>, Error> {
    // SAFETY: the copy fills it.
    let mut copy = unsafe { driver::allocate(&driver::owner_of_buffers(stream), buffer.len()) }?;
    overwrite(stream.cuda(), buffer, &mut copy)?;
    driver::wait_for(stream.cuda())?;
    Ok(copy)
}

/// Copies as many values as both have. Nothing records the read, so the caller must wait for the stream.
pub(crate) fn overwrite<T: Copy>(
    stream: &CudaStream,
    from: &impl Slice<T>,
    to: &mut CudaSlice<T>,
) -> Result<(), Error> {
    let source = address_when_written("Tuner", stream, from)?;
    let bytes = from.num_bytes().min(to.num_bytes());
    let (destination, _written) = to.device_ptr_mut(stream);
    // SAFETY: both have so many bytes.
    Ok(unsafe { driver::copy_on_device(stream, destination, source, bytes) }?)
}

/// Makes the stream wait for the buffer's last writer, even if that was on a stream which is gone.
/// `caller` is the name that an error gives.
pub(crate) fn address_when_written<T>(
    caller: &'static str,
    stream: &CudaStream,
    buffer: &impl DevicePtr<T>,
) -> Result<u64, Error> {
    let failed = Error::on_device(stream.context().ordinal());
    driver::make_current(stream.context()).map_err(failed)?;
    if driver::is_capturing(stream) {
        return Err(Error::Capturing);
    }
    if !has_its_length(buffer, stream) {
        return Err(Error::invalid_launch(caller, format!("the buffer {TOO_LONG}")));
    }
    let (address, guard) = with_write_event(buffer, stream);
    if let Ok(Some(event)) = event_of(guard) {
        driver::wait_for_event(stream, event).map_err(failed)?;
    }
    stream.context().check_err().map_err(failed)?;
    Ok(address)
}
