//! Puts several readers of a buffer into its write event, without making them wait for each other.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError};

use super::events::{record_event, use_events_for_good, wait_for_event};

#[derive(Debug)]
pub struct Readers {
    /// The work on the buffer from before it was shared.
    earlier: CudaEvent,
    latest: CudaEvent,
    /// It runs nothing, and only waits.
    collector: Arc<CudaStream>,
}

impl Readers {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self, DriverError> {
        if context.is_event_tracking() {
            use_events_for_good(context, true)?;
        }
        let (earlier, latest) = (context.new_event(None)?, context.new_event(None)?);
        Ok(Self { earlier, latest, collector: context.new_stream()? })
    }

    /// The stream that must wait for the buffer's earlier users, before [`start`](Self::start).
    pub fn collector(&self) -> &CudaStream {
        &self.collector
    }

    pub fn start(&self) -> Result<(), DriverError> {
        self.earlier.record(&self.collector)
    }

    /// Makes a reader's stream wait for those earlier users.
    pub fn admit(&self, stream: &CudaStream) -> Result<(), DriverError> {
        stream.wait(&self.earlier)
    }

    /// Makes the write event stand for the work on this stream too.
    pub fn join(&self, stream: &CudaStream, write_event: &CudaEvent) -> Result<(), DriverError> {
        record_event(&self.latest, stream)?;
        wait_for_event(&self.collector, &self.latest)?;
        wait_for_event(&self.collector, write_event)?;
        record_event(write_event, &self.collector)
    }
}
