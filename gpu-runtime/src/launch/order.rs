//! Orders a launch against the other users of its buffers, as cudarc's own launch builder does.
//!
//! The builder has two rules. For device memory, it waits for the buffer's events and records them
//! if the *stream's* context value has several streams. For unified memory it always does, since
//! the host is a user too. From outside cudarc the events can be reached only through
//! `device_ptr`, whose rules are different, and this module makes up the difference.

use std::cell::OnceCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{
    CudaContext, CudaEvent, CudaSlice, CudaStream, CudaView, CudaViewMut, DriverError, SyncOnDrop,
    result,
};

/// Where a buffer's type says that its memory is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Memory {
    Device,
    /// Unified memory, or a type of the user's own, which may wrap it.
    PerhapsUnified,
}

impl Memory {
    /// An optimised build makes this a constant.
    #[inline(always)]
    pub fn of<T: 'static, B>() -> Self {
        let buffer = typeid::of::<B>();
        let is_device = buffer == typeid::of::<CudaSlice<T>>()
            || buffer == typeid::of::<CudaView<'_, T>>()
            || buffer == typeid::of::<CudaViewMut<'_, T>>();
        if is_device { Self::Device } else { Self::PerhapsUnified }
    }

    /// Whether `device_ptr` waits for nothing, for a buffer whose own stream is `owner`.
    #[inline(always)]
    pub fn is_quiet(self, owner: &CudaStream) -> bool {
        self == Self::Device && !owner.context().is_managing_stream_synchronization()
    }
}

/// What is left to do for one buffer once the launch is queued.
pub(super) enum Pending<'a> {
    Nothing,
    Record(&'a CudaEvent, &'a CudaStream),
    /// A guard that does something else when it is dropped.
    Release(#[expect(dead_code)] SyncOnDrop<'a>),
}

impl Pending<'_> {
    /// Marks the launch as the buffer's latest use. A launch that was refused is not one.
    #[inline(always)]
    pub fn record(&self) -> Result<(), DriverError> {
        match self {
            Self::Record(event, stream) => event.record(stream),
            Self::Nothing | Self::Release(_) => Ok(()),
        }
    }
}

/// Takes over the event that cudarc's guard would record, or would fail to.
impl<'a> From<SyncOnDrop<'a>> for Pending<'a> {
    #[inline]
    fn from(mut guard: SyncOnDrop<'a>) -> Self {
        match &mut guard {
            SyncOnDrop::Record(target) => {
                target.take().map_or(Self::Nothing, |(event, stream)| Self::Record(event, stream))
            }
            SyncOnDrop::Sync(_) => Self::Release(guard),
        }
    }
}

/// The ordering of one launch.
///
/// As in cudarc, a failure is left in the stream's context, where the launch finds it.
pub(super) struct Order<'a> {
    stream: &'a CudaStream,
    tracks_events: bool,
    /// Set by the first buffer that has events: to `None`, unless the stream is being captured.
    outside_capture: OnceCell<Option<Outside>>,
}

impl<'a> Order<'a> {
    #[inline(always)]
    pub fn on(stream: &'a CudaStream) -> Self {
        let tracks_events = stream.context().is_managing_stream_synchronization();
        Self { stream, tracks_events, outside_capture: OnceCell::new() }
    }

    #[inline(always)]
    pub fn tracks_events(&self) -> bool {
        self.tracks_events
    }

    /// How to reach a buffer whose own stream is `owner`.
    #[inline]
    pub fn route(&self, memory: Memory, owner: &CudaStream) -> Route<'_> {
        if let Some(outside) = self.outside_capture.get_or_init(|| Outside::of(self.stream)) {
            return if owner == self.stream {
                Route::OwnCapture(&outside.stream)
            } else {
                Route::Unrecorded(&outside.stream)
            };
        }
        if !self.tracks_events {
            return match memory {
                Memory::Device => Route::Unrecorded(self.stream),
                Memory::PerhapsUnified => Route::RecordedIfUnified(self.stream),
            };
        }
        // `device_ptr` waits only if the buffer's own context value has several streams.
        let own_context = owner.context();
        if own_context.is_event_tracking() && !own_context.is_in_multi_stream_mode() {
            self.stream.context().record_err(count_another_stream(own_context));
        }
        Route::Recorded(self.stream)
    }
}

/// The stream to give to a buffer's `device_ptr`, and what becomes of the event that it gives back.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    Recorded(&'a CudaStream),
    RecordedIfUnified(&'a CudaStream),
    Unrecorded(&'a CudaStream),
    /// The buffer's own stream is being captured, and this is one outside the capture.
    OwnCapture(&'a CudaStream),
}

impl<'a> Route<'a> {
    /// Waits for the buffer's earlier users, and gives its address.
    #[inline]
    pub fn acquire(
        self,
        device_ptr: impl FnOnce(&'a CudaStream) -> (u64, SyncOnDrop<'a>),
    ) -> (u64, Pending<'a>) {
        let (address, guard) = match self {
            Self::Recorded(stream) | Self::RecordedIfUnified(stream) | Self::Unrecorded(stream) => {
                device_ptr(stream)
            }
            Self::OwnCapture(outside) => {
                excusing_attachment(outside.context(), || device_ptr(outside))
            }
        };
        let is_recorded = match self {
            Self::Recorded(_) => true,
            Self::RecordedIfUnified(_) => is_unified(address),
            Self::Unrecorded(_) | Self::OwnCapture(_) => false,
        };
        let pending = Pending::from(guard);
        (address, if is_recorded { pending } else { without_record(pending) })
    }
}

/// Unified memory that is attached to the captured stream refuses the one outside the capture.
/// That refusal is forgotten, since the launch goes to the stream that the memory does allow.
fn excusing_attachment<T>(context: &CudaContext, device_ptr: impl FnOnce() -> T) -> T {
    let earlier = context.check_err();
    let acquired = device_ptr();
    let outcome = context.check_err();
    if outcome != Err(DriverError(CUresult::CUDA_ERROR_NOT_PERMITTED)) {
        context.record_err(outcome);
    }
    context.record_err(earlier);
    acquired
}

#[inline]
fn without_record(pending: Pending<'_>) -> Pending<'_> {
    match pending {
        Pending::Record(..) => Pending::Nothing,
        other => other,
    }
}

fn is_unified(address: u64) -> bool {
    let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED;
    let mut is_managed = 0u32;
    // SAFETY: the attribute is an `unsigned`. An address that the driver does not know leaves it zero.
    let _ = unsafe { sys::cuPointerGetAttribute((&raw mut is_managed).cast(), attribute, address) };
    is_managed != 0
}

/// Tells a context value, for as long as it lives, that its buffers are used on several streams.
///
/// cudarc counts the streams that a context value has made and not dropped. To keep a stream for
/// that would also keep the context alive, so this one is freed without cudarc's `Drop`.
#[cold]
fn count_another_stream(context: &Arc<CudaContext>) -> Result<(), DriverError> {
    // `new_stream` would block until the device is idle.
    let stream = context.per_thread_stream().fork()?;
    let Some(stream) = Arc::into_inner(stream).map(ManuallyDrop::new) else { return Ok(()) };
    // SAFETY: the stream is never used or dropped again, so each of its parts is freed once.
    unsafe {
        drop(std::ptr::read(stream.context()));
        result::stream::destroy(stream.cu_stream())
    }
}

/// A stream that is not being captured, to take the waits of one that is.
///
/// Events cannot cross the edge of a capture, and `device_ptr` cannot be kept from waiting. To
/// order the graph against other streams is left to whoever replays it.
struct Outside {
    stream: Arc<CudaStream>,
    is_temporary: bool,
}

impl Outside {
    /// `None` unless the stream is being captured.
    fn of(stream: &CudaStream) -> Option<Self> {
        if !is_capturing(stream) {
            return None;
        }
        let context = stream.context();
        let per_thread = context.per_thread_stream();
        if !is_capturing(&per_thread) {
            return Some(Self { stream: per_thread, is_temporary: false });
        }
        let created = result::stream::create(result::stream::StreamKind::NonBlocking);
        context.record_err(created);
        // SAFETY: `is_capturing` left the context current, so the stream is its own, and the
        // wrapper does not outlive it.
        let stream = unsafe { context.wrap_borrowed_stream(created.ok()?) };
        Some(Self { stream, is_temporary: true })
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        if self.is_temporary {
            // SAFETY: `of` made the stream, and nothing else has it.
            let destroyed = unsafe { result::stream::destroy(self.stream.cu_stream()) };
            self.stream.context().record_err(destroyed);
        }
    }
}

fn is_capturing(stream: &CudaStream) -> bool {
    const PER_THREAD: usize = 2;
    let handle = stream.cu_stream();
    // The legacy default stream cannot capture.
    if handle.is_null() {
        return false;
    }
    // This handle means a different stream in each context.
    if handle.addr() == PER_THREAD {
        stream.context().record_err(stream.context().bind_to_thread());
    }
    let none = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let mut status = none;
    // SAFETY: the stream is alive. A failure leaves `status` alone, and the launch reports it.
    let _ = unsafe { sys::cuStreamIsCapturing(handle, &mut status) };
    status != none
}
