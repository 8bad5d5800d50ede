//! Copies out of a buffer, which are ordered against its other users as a launch is.

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

use super::buffer::{TOO_LONG, has_its_length, with_write_event};
use super::driver::{self, Holder};
use super::order::event_of;
use crate::buffer::Slice;
use crate::error::Error;

pub(super) fn download<T: Copy>(
    stream: &CudaStream,
    buffer: &impl Slice<T>,
) -> Result<Vec<T>, Error> {
    let address = address_when_written("download", stream, buffer)?;
    // SAFETY: it is one of cudarc's own buffers, and its length has been checked.
    unsafe { driver::read_all(stream, address, buffer.len()) }
}

/// A new buffer with the values of another.
pub(crate) fn duplicate<T: Copy>(
    stream: Holder,
    buffer: &impl Slice<T>,
) -> Result<CudaSlice<T>, Error> {
    // SAFETY: the copy fills it.
    let mut copy = unsafe { driver::allocate(&driver::owner_of_buffers(stream), buffer.len()) }?;
    overwrite(stream.0, buffer, &mut copy)?;
    driver::wait_for(stream.0)?;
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
