//! What a kernel in Rust needs of a context: a place to report a panic, and enough stack.

use std::ffi::{CStr, CString};
use std::sync::{Mutex, PoisonError};

use cudarc::driver::result::stream::{self, StreamKind};
use cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use cudarc::driver::{CudaContext, DriverError, result};

use super::answer;
use super::api::{Api, CUlibrary};
use super::stream::BesideCaptures;
use crate::error::panic::Record;

/// The module's variable for the record's address.
const RECORD: &CStr = c"__gpu_panic_record";
/// With a kernel's symbol, the name of a variable as large as the stack that ptxas did not count.
/// It has one byte if there is none.
const STACK_PREFIX: &[u8] = b"__gpu_stack_";
/// `CU_MEMHOSTREGISTER_DEVICEMAP`.
const MAPPED: u32 = 2;

/// A kernel of a library that gpu-build made of a crate, and that is never unloaded.
pub(super) struct InRust {
    pub library: CUlibrary,
    pub symbol: &'static CStr,
}

impl InRust {
    /// Prepares the context, which is current and has this ID. `frame` is the stack that ptxas counted.
    ///
    /// # Safety
    /// The library is as the type says.
    pub unsafe fn prepare(
        &self,
        api: &'static Api,
        context: &CudaContext,
        id: u64,
        frame: usize,
    ) -> Result<(), DriverError> {
        // The lock also keeps two threads from lowering each other's stack.
        static WITH_RECORD: Mutex<Vec<(usize, u64)>> = Mutex::new(Vec::new());
        let mut with_record = WITH_RECORD.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.library.addr(), id);
        // A kernel's first launch may be in a capture.
        let _relaxed = BesideCaptures::with(api)?;
        if !with_record.contains(&key) {
            // SAFETY: the caller's promise.
            unsafe { give_record(api, self.library, context.ordinal()) }?;
            with_record.push(key);
        }
        // SAFETY: the caller's promise.
        match unsafe { self.uncounted_stack(api) } {
            Some(more @ 2..) if context.get_limit(CU_LIMIT_STACK_SIZE)? < frame + more => {
                context.set_limit(CU_LIMIT_STACK_SIZE, frame + more)
            }
            _ => Ok(()),
        }
    }

    /// # Safety
    /// As for [`prepare`](Self::prepare).
    unsafe fn uncounted_stack(&self, api: &Api) -> Option<usize> {
        let name = CString::new([STACK_PREFIX, self.symbol.to_bytes()].concat()).ok()?;
        // SAFETY: the caller's promise, and the name ends in a NUL.
        answer(|size| unsafe { api.cuLibraryGetGlobal(&mut 0, size, self.library, name.as_ptr()) })
            .ok()
    }
}

/// # Safety
/// As for [`InRust::prepare`].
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
            answer(|found| api.cuLibraryGetGlobal(found, &mut 0, library, RECORD.as_ptr()))?;
        let own = stream::create(StreamKind::NonBlocking)?;
        let copied = result::memcpy_htod_async(variable, &address, own)
            .and_then(|()| stream::synchronize(own));
        copied.and(stream::destroy(own))
    }
}
