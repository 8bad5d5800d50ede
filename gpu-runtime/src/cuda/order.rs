//! Orders a launch against the other users of its buffers.
//!
//! cudarc gives a buffer two events. Its own reads wait for the *write event*, and replace the
//! *read event*. Its writes and its drop wait for both. So a use that is only in the read event is
//! forgotten at the next read, and every launch goes into the write event, even one that only reads.
//!
//! cudarc uses the events only while a context value has a stream that it made and that is not dropped.
//! A launch that may meet another stream therefore switches them on for good.

use std::cell::{Cell, OnceCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use cudarc::driver::{CudaEvent, CudaStream, DriverError, SyncOnDrop};

use super::buffer::Memory;
use super::capture::Capture;
use super::driver::{self, Readers};
use crate::buffer::Access;

/// Held while a launch is put into an event.
static RECORDING: Mutex<()> = Mutex::new(());
/// How often that has been done.
static RECORDS: AtomicU64 = AtomicU64::new(0);

/// What is left to do for one buffer once the launch is queued.
#[derive(Default)]
pub enum Pending<'a> {
    #[default]
    Nothing,
    /// The launch has waited for the event, and takes its place.
    Replace(&'a CudaEvent),
    /// The launch has not waited for the event, which must then stand for both.
    Join(&'a CudaEvent),
    /// As `Join`, without holding up the launch's stream.
    JoinAside(&'a CudaEvent, &'a Readers),
    /// The buffer with this key was used in a capture.
    Captured(usize, Access),
    /// A guard that does something else when it is dropped.
    Release(SyncOnDrop<'a>),
}

/// The ordering of one launch.
///
/// As in cudarc, a failure is left in the stream's context, where the launch finds it.
pub struct Order<'a> {
    stream: &'a CudaStream,
    is_safe: bool,
    uses_events: bool,
    /// The count of records before this launch's first wait, and its own records since.
    known_records: Cell<u64>,
    /// The first buffer that has events finds it out, so that other launches need not ask.
    capture: OnceCell<Option<Capture>>,
}

impl<'a> Order<'a> {
    /// `is_safe` says whether the launcher is.
    #[inline(always)]
    pub fn on(stream: &'a CudaStream, is_safe: bool) -> Self {
        Self {
            stream,
            is_safe,
            uses_events: Self::uses_events_on(stream, is_safe),
            known_records: Cell::new(RECORDS.load(Ordering::Acquire)),
            capture: OnceCell::new(),
        }
    }

    /// An unsafe launch on a context value's only stream does without events. A safe one cannot:
    /// nothing shows whether a stream that is gone has left a copy running.
    #[inline(always)]
    pub fn uses_events_on(stream: &CudaStream, is_safe: bool) -> bool {
        let context = stream.context();
        (is_safe || !driver::is_default(stream) || context.is_in_multi_stream_mode())
            && context.is_event_tracking()
    }

    #[inline(always)]
    pub fn uses_events(&self) -> bool {
        self.uses_events
    }

    /// For a launch that used no events. If another thread has made a stream meanwhile, its wait for
    /// earlier work may have missed the launch.
    #[inline(always)]
    pub fn end_without_events(stream: &CudaStream) -> Result<(), DriverError> {
        match stream.context().is_managing_stream_synchronization() {
            true => driver::wait_for(stream),
            false => Ok(()),
        }
    }

    /// For after the launch and its records.
    pub fn end(&self) -> Result<(), DriverError> {
        if self.uses_events { Ok(()) } else { Self::end_without_events(self.stream) }
    }

    pub fn stream(&self) -> &'a CudaStream {
        self.stream
    }

    pub fn is_captured(&self) -> bool {
        self.capture().is_some()
    }

    fn capture(&self) -> Option<&Capture> {
        self.capture.get_or_init(|| Capture::of(self.stream)).as_ref()
    }

    /// Waits for the earlier users of a buffer whose own stream is `owner`, and gives its address.
    /// `device_ptr` has cudarc make a stream wait.
    #[inline]
    pub(super) fn acquire<'s>(
        &'s self,
        (memory, access): (Memory, Access),
        owner: &CudaStream,
        device_ptr: impl FnOnce(&'s CudaStream) -> (u64, SyncOnDrop<'s>),
    ) -> (u64, Pending<'s>) {
        let context = self.stream.context();
        if let Some(capture) = self.capture() {
            let found = driver::without_waiting(self.stream, owner, |deaf| {
                let (address, guard) = device_ptr(deaf);
                (address, event_of(guard).ok().flatten())
            });
            let Ok((address, event)) = found else {
                context.record_err(found);
                return (0, Pending::Nothing);
            };
            let Some(event) = event.filter(|_| self.uses_events) else {
                return (address, Pending::Nothing);
            };
            // A type of the user's own may give another event for a read than for a write.
            let key = if memory == Memory::Unknown { 0 } else { driver::event_id(event) };
            context.record_err(capture.wait_for_users(self.stream, key, access));
            return (address, Pending::Captured(key, access));
        }

        let own_context = owner.context();
        let is_ordered = self.uses_events
            || (own_context.is_managing_stream_synchronization() && context.is_event_tracking());
        if is_ordered && own_context.is_event_tracking() {
            context.record_err(driver::use_events_for_good(own_context, self.is_safe));
        }
        let (address, guard) = device_ptr(self.stream);
        let pending = match (event_of(guard), memory) {
            (Err(guard), _) => Pending::Release(guard),
            (Ok(Some(event)), Memory::Unified) => Pending::Replace(event),
            (Ok(Some(event)), Memory::Unknown) if is_ordered && access == Access::Read => {
                Pending::Join(event)
            }
            (Ok(Some(event)), _) if is_ordered => Pending::Replace(event),
            // The host uses unified memory too, however few streams there are.
            (Ok(Some(event)), Memory::Unknown) if driver::is_unified(address) => {
                Pending::Replace(event)
            }
            (Ok(_), _) => Pending::Nothing,
        };
        (address, pending)
    }

    /// Marks the launch as a use of one buffer. A launch that was refused is not one.
    #[inline]
    pub fn record(&self, pending: &Pending) -> Result<(), DriverError> {
        match pending {
            Pending::Nothing | Pending::Release(_) => Ok(()),
            Pending::Captured(key, access) => self
                .capture()
                .map_or(Ok(()), |capture| capture.add_user(self.stream, *key, *access)),
            Pending::Replace(event) | Pending::Join(event) => self.in_turn(|is_as_waited_for| {
                if !is_as_waited_for || matches!(pending, Pending::Join(_)) {
                    driver::wait_for_event(self.stream, event)?;
                }
                driver::record_event(event, self.stream)
            }),
            Pending::JoinAside(event, readers) => {
                self.in_turn(|_| readers.join(self.stream, event))
            }
        }
    }

    /// Threads may launch readers of one buffer at once. `record` is told whether no other has
    /// recorded anything since this launch began to wait.
    fn in_turn(
        &self,
        record: impl FnOnce(bool) -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        let _turn = RECORDING.lock().unwrap_or_else(PoisonError::into_inner);
        let known = self.known_records.replace(self.known_records.get() + 1);
        let recorded = record(RECORDS.load(Ordering::Relaxed) == known);
        RECORDS.fetch_add(1, Ordering::Release);
        recorded
    }
}

/// Takes over the event that cudarc's guard would record. Any other kind of guard comes back.
#[inline]
pub(super) fn event_of(mut guard: SyncOnDrop<'_>) -> Result<Option<&CudaEvent>, SyncOnDrop<'_>> {
    match &mut guard {
        SyncOnDrop::Record(target) => Ok(target.take().map(|(event, _)| event)),
        SyncOnDrop::Sync(_) => Err(guard),
    }
}
