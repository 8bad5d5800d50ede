//! Copies to and from the device, and what kind of memory an address is.

use std::mem::MaybeUninit;

use cudarc::driver::{CudaStream, DriverError, result, sys};

/// Copies the value after the work already on the stream, and waits for the copy.
///
/// # Safety
/// There is room for a `T` at the address, and the stream's context is current.
pub(crate) unsafe fn copy_to_device<T>(
    stream: &CudaStream,
    value: &T,
    address: u64,
) -> Result<(), DriverError> {
    let source = std::slice::from_ref(value);
    // SAFETY: the caller's promise, and `value` is borrowed until the copy has ended.
    unsafe { result::memcpy_htod_async(address, source, stream.cu_stream()) }?;
    wait_for(stream)
}

/// Fills `value` after the work already on the stream, and waits for the copy.
///
/// # Safety
/// As for [`copy_to_device`].
pub(crate) unsafe fn copy_from_device<T>(
    stream: &CudaStream,
    address: u64,
    value: &mut MaybeUninit<T>,
) -> Result<(), DriverError> {
    let destination = std::slice::from_mut(value);
    // SAFETY: the caller's promise, and `value` is borrowed until the copy has ended.
    unsafe { result::memcpy_dtoh_async(destination, address, stream.cu_stream()) }?;
    wait_for(stream)
}

/// cudarc's own `synchronize` returns without waiting if another thread has left an error in the
/// context, and a copy would then outlive the memory that it borrows.
pub(crate) fn wait_for(stream: &CudaStream) -> Result<(), DriverError> {
    // SAFETY: the stream is alive.
    unsafe { result::stream::synchronize(stream.cu_stream()) }
}

/// # Safety
/// There are so many bytes at the address, and the stream's context is current.
pub(crate) unsafe fn clear(
    stream: &CudaStream,
    address: u64,
    bytes: usize,
) -> Result<(), DriverError> {
    // SAFETY: the caller's promise.
    unsafe { result::memset_d8_async(address, 0, bytes, stream.cu_stream()) }
}

pub(crate) fn is_unified(address: u64) -> bool {
    let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED;
    let mut is_managed = 0u32;
    // SAFETY: the attribute is an `unsigned`. It stays zero if the driver does not know
    // the address.
    let _ = unsafe { sys::cuPointerGetAttribute((&raw mut is_managed).cast(), attribute, address) };
    is_managed != 0
}

/// Whether so many bytes from this address are in one allocation, or in one reserved range.
pub(crate) fn is_allocated(address: u64, bytes: usize) -> bool {
    use sys::CUpointer_attribute::{
        CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
    };
    let mut attributes = [CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE];
    let (mut start, mut size) = (0u64, 0usize);
    let mut answers = [(&raw mut start).cast(), (&raw mut size).cast()];
    // SAFETY: the answers have the attributes' types. They stay zero for an unknown address.
    let _ = unsafe {
        sys::cuPointerGetAttributes(2, attributes.as_mut_ptr(), answers.as_mut_ptr(), address)
    };
    let room = address.checked_sub(start).and_then(|offset| (size as u64).checked_sub(offset));
    room >= Some(bytes as u64)
}

/// Memory that is allocated and freed in a stream's order, which a capture can record too. On a GPU without
/// memory pools it is allocated at once, and freeing it waits for the stream.
pub struct StreamMemory<'a> {
    pub address: u64,
    stream: &'a CudaStream,
    is_from_pool: bool,
}

impl<'a> StreamMemory<'a> {
    /// The stream's context must be current.
    pub fn new(stream: &'a CudaStream, bytes: usize) -> Result<Self, DriverError> {
        let pools = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        let is_from_pool = stream.context().attribute(pools)? != 0;
        // SAFETY: the stream is alive.
        let address = unsafe {
            if is_from_pool {
                result::malloc_async(stream.cu_stream(), bytes)
            } else {
                result::malloc_sync(bytes)
            }
        }?;
        Ok(Self { address, stream, is_from_pool })
    }
}

impl Drop for StreamMemory<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it for this stream, whose work comes first either way.
        let freed = unsafe {
            match self.is_from_pool {
                true => result::free_async(self.address, self.stream.cu_stream()),
                false => wait_for(self.stream).and_then(|()| result::free_sync(self.address)),
            }
        };
        self.stream.context().record_err(freed);
    }
}
