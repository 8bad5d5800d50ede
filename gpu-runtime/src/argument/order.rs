//! Orders a launch against the other users of its buffers, as cudarc's own launch builder does.
//!
//! The builder has two rules. For device memory, it waits for the buffer's events and records them
//! if the *stream's* context value has several streams. For unified memory it always does, since
//! the host is a user too. From outside cudarc the events can be reached only through
//! `device_ptr`, whose rules are different, and this module makes up the difference.

use std::cell::OnceCell;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{
    CudaContext, CudaEvent, CudaSlice, CudaStream, CudaView, CudaViewMut, DriverError, SyncOnDrop,
};

use crate::driver::{self, OutsideCapture};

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
pub(crate) enum Pending<'a> {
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
            Self::Record(event, stream) => driver::record_event(event, stream),
            Self::Nothing | Self::Release(_) => Ok(()),
        }
    }
}

/// Takes over the event that cudarc's guard would record, or would fail to.
impl<'a> From<SyncOnDrop<'a>> for Pending<'a> {
    #[inline]
    fn from(mut guard: SyncOnDrop<'a>) -> Self {
        match &mut guard {
            SyncOnDrop::Record(target) => match target.take() {
                Some((event, stream)) => Self::Record(event, stream),
                None => Self::Nothing,
            },
            SyncOnDrop::Sync(_) => Self::Release(guard),
        }
    }
}

/// The ordering of one launch.
///
/// As in cudarc, a failure is left in the stream's context, where the launch finds it.
pub(crate) struct Order<'a> {
    stream: &'a CudaStream,
    tracks_events: bool,
    /// The stream that takes the waits while the launch's own is being captured. The first buffer
    /// that has events finds out whether it is, so that other launches need not ask.
    ///
    /// Events cannot cross the edge of a capture, and `device_ptr` cannot be kept from waiting. To
    /// order the graph against other streams is left to whoever replays it.
    outside_capture: OnceCell<Option<OutsideCapture>>,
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
    pub(super) fn route(&self, memory: Memory, owner: &CudaStream) -> Route<'_> {
        let outside_capture = self.outside_capture.get_or_init(|| OutsideCapture::of(self.stream));
        if let Some(outside) = outside_capture {
            return if owner == self.stream {
                Route::OwnCapture(outside.stream())
            } else {
                Route::Unrecorded(outside.stream())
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
            let counted = driver::count_another_stream(own_context);
            self.stream.context().record_err(counted);
        }
        Route::Recorded(self.stream)
    }
}

/// The stream to give to a buffer's `device_ptr`, and what becomes of the event that it gives back.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    /// The event is recorded after the launch.
    Recorded(&'a CudaStream),
    /// The event is recorded only if the driver says that the memory is unified.
    RecordedIfUnified(&'a CudaStream),
    /// The event is left as it is.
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
            Self::RecordedIfUnified(_) => driver::is_unified(address),
            Self::Unrecorded(_) | Self::OwnCapture(_) => false,
        };
        let pending = match Pending::from(guard) {
            Pending::Record(..) if !is_recorded => Pending::Nothing,
            other => other,
        };
        (address, pending)
    }
}

/// Unified memory that is attached to the captured stream refuses the one outside the capture.
/// That refusal is forgotten, since the launch goes to the stream that the memory does allow.
fn excusing_attachment<T>(context: &CudaContext, device_ptr: impl FnOnce() -> T) -> T {
    // The context holds one error, so an earlier buffer's is taken out first and put back last.
    let earlier = context.check_err();
    let acquired = device_ptr();
    let outcome = context.check_err();
    if outcome != Err(DriverError(CUresult::CUDA_ERROR_NOT_PERMITTED)) {
        context.record_err(outcome);
    }
    context.record_err(earlier);
    acquired
}
