//! Streams and captures.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::thread::ThreadId;

use cudarc::driver::{CudaStream, DriverError, sys};

use super::answer;
use super::api::Api;
use super::context::context;
use crate::error::Error;

/// `CU_STREAM_PER_THREAD`, which means a different stream in each thread and context.
const PER_THREAD_STREAM: usize = 2;

/// Wraps a `CUstream` or `cudaStream_t` that another library owns, without taking it over.
///
/// The stream belongs to the shared [`context`](crate::context) of device `ordinal`. A launch on it
/// is ordered against the other users of the buffers that it borrows, but not against the other
/// library's own work on other streams.
///
/// # Errors
/// [`Error::ForeignContext`] unless the stream is one of that device's primary context, which is
/// the one that the CUDA runtime and frameworks on it use.
///
/// # Safety
/// `handle` is a valid stream, or null for the default stream, and outlives the result.
pub unsafe fn borrow_stream(ordinal: usize, handle: *mut c_void) -> Result<Arc<CudaStream>, Error> {
    let context = context(ordinal)?;
    // SAFETY: the caller vouches for the handle, and a context is current for the null stream.
    let owner = answer(|owner| unsafe { sys::cuStreamGetCtx(handle.cast(), owner) }.result())?;
    if owner != context.cu_ctx() {
        return Err(Error::ForeignContext);
    }
    // SAFETY: the stream is this context's, and the caller keeps it alive.
    Ok(unsafe { context.wrap_borrowed_stream(handle.cast()) })
}

/// Tells streams apart, although the per-thread stream has one handle in all threads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct StreamIdentity(usize, Option<ThreadId>);

impl StreamIdentity {
    pub fn of(stream: &CudaStream) -> Self {
        let handle = stream.cu_stream().addr();
        Self(handle, (handle == PER_THREAD_STREAM).then(|| std::thread::current().id()))
    }
}

/// Whether it is the legacy default stream.
#[inline(always)]
pub(crate) fn is_default(stream: &CudaStream) -> bool {
    stream.cu_stream().is_null()
}

pub(crate) fn is_capturing(stream: &CudaStream) -> bool {
    capture_id(stream).is_some()
}

/// That of the capture which the stream is in.
pub(crate) fn capture_id(stream: &CudaStream) -> Option<u64> {
    let handle = stream.cu_stream();
    // The legacy default stream cannot be captured.
    if handle.is_null() {
        return None;
    }
    if handle.addr() == PER_THREAD_STREAM {
        let context = stream.context();
        context.record_err(context.bind_to_thread());
    }
    let api = &super::require().ok()?.api;
    let (mut status, mut id) = (0, 0);
    // SAFETY: the stream is alive. A failure leaves `status` alone, and the launch reports it.
    let _ = unsafe {
        api.cuStreamGetCaptureInfo_v2(
            handle,
            &mut status,
            &mut id,
            null_mut(),
            null_mut(),
            null_mut(),
        )
    };
    (status != 0).then_some(id)
}

/// While it lives, this thread may allocate and wait although some stream is being captured. Such calls
/// would otherwise end the capture.
pub struct BesideCaptures {
    api: &'static Api,
    own_mode: u32,
}

impl BesideCaptures {
    pub fn new() -> Result<Self, Error> {
        Ok(Self::with(&super::require()?.api)?)
    }

    pub(super) fn with(api: &'static Api) -> Result<Self, DriverError> {
        /// `CU_STREAM_CAPTURE_MODE_RELAXED`.
        const RELAXED: u32 = 2;
        let mut mode = RELAXED;
        // SAFETY: it is a valid mode.
        unsafe { api.cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        Ok(Self { api, own_mode: mode })
    }
}

impl Drop for BesideCaptures {
    fn drop(&mut self) {
        // SAFETY: the driver gave this mode, so it also takes it.
        let _ = unsafe { self.api.cuThreadExchangeStreamCaptureMode(&mut self.own_mode) };
    }
}
