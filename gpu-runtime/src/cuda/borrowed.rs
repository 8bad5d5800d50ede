//! Device memory that another library owns.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::driver;
use crate::error::Error;

/// Another library's memory with its length, from [`borrow_memory`]. Every launcher takes it as it takes one of
/// cudarc's buffers. Dropping it frees nothing.
#[derive(Debug)]
pub struct BorrowedMemory<T>(ManuallyDrop<CudaSlice<T>>);

/// Lends `len` elements at a device address to launchers, the safe ones too.
///
/// `stream` is the one on which the owner uses the memory, such as one from [`borrow_stream`](crate::borrow_stream).
/// Launches on any stream come after the work that is on it now. The owner's later work on it comes after them,
/// once the result has been dropped.
///
/// # Errors
/// [`Error::InvalidLaunch`] for an address that is null or not aligned for `T`, or the driver's.
///
/// # Safety
/// The address has `len` valid values of `T`, in memory of the stream's device. The memory stays allocated until the
/// result is dropped and the stream's work up to then has ended, and the stream outlives the result. Meanwhile
/// nothing else writes the memory, and if the result is borrowed with `&mut`, nothing else reads it.
pub unsafe fn borrow_memory<T: Copy>(
    stream: &CudaStream,
    address: *const c_void,
    len: usize,
) -> Result<BorrowedMemory<T>, Error> {
    if len > 0 && (address.is_null() || !address.cast::<T>().is_aligned()) {
        let reason =
            format!("the address {address:?} is null, or is not a multiple of {}", align_of::<T>());
        return Err(Error::invalid_launch("borrow_memory", reason));
    }
    // SAFETY: the caller's promise, and the buffer is never freed.
    let buffer = unsafe { driver::wrap_memory(stream, address.addr() as u64, len) }?;
    Ok(BorrowedMemory(buffer))
}

impl<T> BorrowedMemory<T> {
    /// A view of all of it, which can be sliced.
    pub fn as_view(&self) -> CudaView<'_, T> {
        self.0.as_view()
    }

    /// The same for writing.
    pub fn as_view_mut(&mut self) -> CudaViewMut<'_, T> {
        self.0.as_view_mut()
    }
}

impl<T> Drop for BorrowedMemory<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again. `leak` has the owner's stream wait for the launches.
        unsafe { ManuallyDrop::take(&mut self.0) }.leak();
    }
}

impl<T> DeviceSlice<T> for BorrowedMemory<T> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl<T> DevicePtr<T> for BorrowedMemory<T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> DevicePtrMut<T> for BorrowedMemory<T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr_mut(stream)
    }
}
