//! Events, and the switches of cudarc's that decide whether a buffer's events are used.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUevent_wait_flags, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, result};

use super::memory::wait_for;
use super::stream::BesideCaptures;

/// No other event has it while this one lives.
pub(crate) fn event_id(event: &CudaEvent) -> usize {
    event.cu_event().addr()
}

/// The stream's context must be current.
#[inline(always)]
pub(crate) fn record_event(event: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
    // SAFETY: both are alive.
    unsafe { result::event::record(event.cu_event(), stream.cu_stream()) }
}

/// The stream's context must be current.
#[inline(always)]
pub(crate) fn wait_for_event(stream: &CudaStream, event: &CudaEvent) -> Result<(), DriverError> {
    // SAFETY: the event is alive.
    unsafe { wait(stream, event.cu_event()) }
}

/// # Safety
/// The event is alive.
#[inline(always)]
unsafe fn wait(stream: &CudaStream, event: CUevent) -> Result<(), DriverError> {
    // SAFETY: the caller's promise, and the stream is alive.
    unsafe {
        result::stream::wait_event(
            stream.cu_stream(),
            event,
            CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
        )
    }
}

/// Has cudarc wait for and record the events of a context value's buffers, for as long as that lives.
///
/// The first call waits for the work on the default and per-thread streams, which has no events. That
/// would end the capture of a per-thread stream. It is then an error if `is_required`, and is
/// otherwise left to a later call.
#[inline]
pub(crate) fn use_events_for_good(
    context: &Arc<CudaContext>,
    is_required: bool,
) -> Result<(), DriverError> {
    /// While it is here, no other context value can have its address.
    static SWITCHED: RwLock<Vec<Weak<CudaContext>>> = RwLock::new(Vec::new());
    let is_among =
        |all: &[Weak<CudaContext>]| all.iter().any(|one| one.as_ptr() == Arc::as_ptr(context));
    if is_among(&SWITCHED.read().unwrap_or_else(PoisonError::into_inner)) {
        return Ok(());
    }
    let mut switched = SWITCHED.write().unwrap_or_else(PoisonError::into_inner);
    if is_among(&switched) {
        return Ok(());
    }
    match count_another_stream(context) {
        Err(DriverError(CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)) if !is_required => {
            return Ok(());
        }
        counted => counted?,
    }
    switched.retain(|one| one.strong_count() > 0);
    switched.push(Arc::downgrade(context));
    Ok(())
}

/// cudarc counts the streams that a context value has made and not dropped. To keep a stream for
/// that would also keep the context alive, so this one is freed without cudarc's `Drop`.
#[cold]
fn count_another_stream(context: &Arc<CudaContext>) -> Result<(), DriverError> {
    let default = context.default_stream();
    // This fails, and harms nothing, while a stream is captured that the default one would wait for.
    default.capture_status()?;
    let _relaxed = BesideCaptures::new().ok();
    // `new_stream` would wait for the whole device, which would end any capture.
    let forked = default.fork()?;
    wait_for(&forked)?;
    let Some(stream) = Arc::into_inner(forked) else { return Ok(()) };
    let stream = ManuallyDrop::new(stream);
    // SAFETY: the stream is never used or dropped again, so each of its parts is freed once.
    unsafe {
        drop(std::ptr::read(stream.context()));
        result::stream::destroy(stream.cu_stream())
    }
}

/// Gives `device_ptr` a stream that cannot wait, for a buffer of `owner` that is used on `stream`.
///
/// cudarc has no other way to a buffer's address. It does not call the driver while a context value
/// holds an error, so this stream is that of a private value which always holds one.
pub(crate) fn without_waiting<T>(
    stream: &CudaStream,
    owner: &CudaStream,
    device_ptr: impl FnOnce(&'static CudaStream) -> T,
) -> Result<T, DriverError> {
    static DEAF: Mutex<Option<&'static CudaStream>> = Mutex::new(None);
    let mut turn = DEAF.lock().unwrap_or_else(PoisonError::into_inner);
    let context = stream.context();
    let deaf = match *turn {
        Some(deaf) => deaf,
        None => {
            let (ordinal, device) = (context.ordinal(), context.cu_device());
            // SAFETY: the context is alive now, and the value is never dropped and never uses it again.
            let private =
                unsafe { CudaContext::from_raw_context(ordinal, device, context.cu_ctx()) }?;
            turn.insert(Box::leak(Box::new(private.default_stream())))
        }
    };
    deaf.context().record_err::<()>(Err(DriverError(CUresult::CUDA_ERROR_NOT_READY)));
    let outcome = device_ptr(deaf);
    // Unified memory that is attached to a stream refuses every other, which the launch's may be.
    let left = deaf.context().check_err();
    if left == Err(DriverError(CUresult::CUDA_ERROR_NOT_PERMITTED)) && owner != stream {
        context.record_err(left);
    }
    Ok(outcome)
}

/// An event that does not keep its context alive.
pub(crate) struct LooseEvent {
    handle: CUevent,
    context: Weak<CudaContext>,
}

// SAFETY: the driver's calls on an event are thread-safe.
unsafe impl Send for LooseEvent {}

impl LooseEvent {
    /// The context must be current.
    pub fn new(context: &Arc<CudaContext>) -> Result<Self, DriverError> {
        let handle = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Self { handle, context: Arc::downgrade(context) })
    }

    /// The stream is one of the event's context.
    pub fn record(&self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: the stream keeps the context alive, and so the event.
        unsafe { result::event::record(self.handle, stream.cu_stream()) }
    }

    /// Makes a stream of the event's capture wait for it.
    pub fn hold_up(&self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: the capture is in progress, so its contexts are alive.
        unsafe { wait(stream, self.handle) }
    }
}

impl Drop for LooseEvent {
    fn drop(&mut self) {
        if let Some(_alive) = self.context.upgrade() {
            // SAFETY: its context is alive, and nothing else has the event.
            let _ = unsafe { sys::cuEventDestroy_v2(self.handle) };
        }
    }
}
