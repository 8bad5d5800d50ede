//! Events, for ordering and for timing.

use std::time::Duration;

use super::api::{Answer, answer, api, code};
use super::declarations::Handle;

/// An event of the device that was current when it was made. Its calls need that device to be current.
#[derive(Debug)]
pub struct Event(Handle);

// SAFETY: HIP's calls on an event are thread-safe.
unsafe impl Send for Event {}

impl Event {
    pub fn new(tells_time: bool) -> Answer<Self> {
        let flags = if tells_time { 0 } else { code::hipEventDisableTiming };
        // SAFETY: the pointer is valid.
        answer(|event| unsafe { api().hipEventCreateWithFlags(event, flags) }).map(Self)
    }

    /// # Safety
    /// The stream is alive.
    pub unsafe fn record(&self, stream: Handle) -> Answer {
        // SAFETY: both are alive.
        unsafe { api().hipEventRecord(self.0, stream) }
    }

    /// Makes the stream's later work wait for the latest record.
    ///
    /// # Safety
    /// The stream is alive.
    pub unsafe fn hold_up(&self, stream: Handle) -> Answer {
        // SAFETY: both are alive.
        unsafe { api().hipStreamWaitEvent(stream, self.0, 0) }
    }

    /// Waits for the later event, and gives the time between the two.
    pub fn until(&self, later: &Self) -> Answer<Duration> {
        // SAFETY: both are alive, and the pointer is valid.
        let milliseconds = unsafe {
            api().hipEventSynchronize(later.0)?;
            answer(|time| api().hipEventElapsedTime(time, self.0, later.0))?
        };
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: it is not used again, and HIP keeps what its queued waits need.
        let _ = unsafe { api().hipEventDestroy(self.0) };
    }
}
