//! Streams, events and captures.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, result, sys};

use super::answer;
use super::api::Api;
use super::context::context;
use crate::error::Error;

/// `CU_STREAM_PER_THREAD`, which means a different stream in each thread and context.
const PER_THREAD_STREAM: usize = 2;

/// Wraps a `CUstream` or `cudaStream_t` that another library owns, without taking it over.
///
/// The stream belongs to the shared [`context`](crate::context) of device `ordinal`. cudarc does
/// not count a borrowed stream when it decides whether to order streams, so order it against the
/// others yourself, with `join` or `synchronize`.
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

#[inline(always)]
pub(crate) fn record_event(event: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
    event.record(stream)
}

/// Tells a context value, for as long as it lives, that its buffers are used on several streams.
///
/// cudarc counts the streams that a context value has made and not dropped. To keep a stream for
/// that would also keep the context alive, so this one is freed without cudarc's `Drop`.
#[cold]
pub(crate) fn count_another_stream(context: &Arc<CudaContext>) -> Result<(), DriverError> {
    // This forks a stream because `new_stream` would block until the device is idle.
    let forked = context.per_thread_stream().fork()?;
    let Some(stream) = Arc::into_inner(forked) else { return Ok(()) };
    let stream = ManuallyDrop::new(stream);
    // SAFETY: the stream is never used or dropped again, so each of its parts is freed once.
    unsafe {
        drop(std::ptr::read(stream.context()));
        result::stream::destroy(stream.cu_stream())
    }
}

/// A stream that is not being captured, in the context of one that is.
///
/// As in cudarc, a failure to make or free it is left in the context, for the next call to find.
pub(crate) struct OutsideCapture {
    stream: Arc<CudaStream>,
    is_temporary: bool,
}

impl OutsideCapture {
    /// This is `None` unless the stream is being captured.
    pub fn of(stream: &CudaStream) -> Option<Self> {
        if !is_capturing(stream) {
            return None;
        }
        let context = stream.context();
        let per_thread = context.per_thread_stream();
        if !is_capturing(&per_thread) {
            return Some(Self { stream: per_thread, is_temporary: false });
        }
        let created = result::stream::create(StreamKind::NonBlocking);
        context.record_err(created);
        // SAFETY: `is_capturing` left the context current, so the stream is its own, and the
        // wrapper does not outlive it.
        let stream = unsafe { context.wrap_borrowed_stream(created.ok()?) };
        Some(Self { stream, is_temporary: true })
    }

    #[inline]
    pub fn stream(&self) -> &CudaStream {
        &self.stream
    }
}

impl Drop for OutsideCapture {
    fn drop(&mut self) {
        if self.is_temporary {
            // SAFETY: `of` made the stream, and nothing else has it.
            let destroyed = unsafe { result::stream::destroy(self.stream.cu_stream()) };
            self.stream.context().record_err(destroyed);
        }
    }
}

pub(crate) fn is_capturing(stream: &CudaStream) -> bool {
    let handle = stream.cu_stream();
    // The legacy default stream cannot be captured.
    if handle.is_null() {
        return false;
    }
    if handle.addr() == PER_THREAD_STREAM {
        let context = stream.context();
        context.record_err(context.bind_to_thread());
    }
    let not_capturing = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let mut status = not_capturing;
    // SAFETY: the stream is alive. A failure leaves `status` alone, and the launch reports it.
    let _ = unsafe { sys::cuStreamIsCapturing(handle, &mut status) };
    status != not_capturing
}

/// While it lives, this thread may allocate and wait although some stream is being captured. Such calls
/// would otherwise end the capture.
pub(crate) struct BesideCaptures {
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
