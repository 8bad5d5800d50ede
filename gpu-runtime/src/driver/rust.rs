//! Tells a module of kernels in Rust where to report a panic.

use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::result::stream::{self, StreamKind};
use cudarc::driver::{DriverError, result};

use super::answer;
use super::api::{Api, CUlibrary};
use crate::error::panic::Record;

/// The module's variable for the record's address.
const VARIABLE: &CStr = c"__gpu_panic_record";
/// `CU_MEMHOSTREGISTER_DEVICEMAP`.
const MAPPED: u32 = 2;
/// `CU_STREAM_CAPTURE_MODE_RELAXED`.
const RELAXED: u32 = 2;

/// Gives the library a record in the current context, which has this ID, unless it has one.
///
/// # Safety
/// The library is never unloaded, and gpu-build made it of a crate.
pub(super) unsafe fn arm(
    api: &Api,
    library: CUlibrary,
    context: u64,
    ordinal: usize,
) -> Result<(), DriverError> {
    static ARMED: Mutex<Vec<(usize, u64)>> = Mutex::new(Vec::new());
    let mut armed = ARMED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (library.addr(), context);
    if armed.contains(&key) {
        return Ok(());
    }
    // A kernel's first launch may be in a capture, which these calls would otherwise end.
    let mut mode = RELAXED;
    // SAFETY: the caller's promise, and the second exchange puts the thread's own mode back.
    unsafe {
        api.cuThreadExchangeStreamCaptureMode(&mut mode)?;
        let given = give_record(api, library, ordinal);
        api.cuThreadExchangeStreamCaptureMode(&mut mode).and(given)?;
    }
    armed.push(key);
    Ok(())
}

/// # Safety
/// As for [`arm`].
unsafe fn give_record(api: &Api, library: CUlibrary, ordinal: usize) -> Result<(), DriverError> {
    let record = Record::new(ordinal).as_ptr();
    // SAFETY: the record is never freed, and the variable is a pointer. The stream is this function's
    // own, so the copy waits for nothing else, and has ended before its source does.
    unsafe {
        // Where a GPU cannot reach the host's memory, a panic only stops the kernel.
        if api.cuMemHostRegister_v2(record, size_of::<Record>(), MAPPED).is_err() {
            return Ok(());
        }
        let address = [answer(|address| api.cuMemHostGetDevicePointer_v2(address, record, 0))?];
        let variable =
            answer(|found| api.cuLibraryGetGlobal(found, &mut 0, library, VARIABLE.as_ptr()))?;
        let own = stream::create(StreamKind::NonBlocking)?;
        let copied = result::memcpy_htod_async(variable, &address, own)
            .and_then(|()| stream::synchronize(own));
        copied.and(stream::destroy(own))
    }
}
