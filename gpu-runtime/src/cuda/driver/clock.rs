//! Events that tell the time on a stream, and the size of the L2 cache.

use std::time::Duration;

use cudarc::driver::sys::{CUdevice_attribute, CUevent_flags};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError};

use super::{answer, require};
use crate::error::Error;

/// The time between two points in a stream's work.
pub struct Interval {
    start: CudaEvent,
    end: CudaEvent,
}

impl Interval {
    /// Creating events takes longer than a short kernel, so it is done ahead.
    pub fn new(stream: &CudaStream) -> Result<Self, Error> {
        let event = || stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        Ok(Self { start: event()?, end: event()? })
    }

    pub fn start(&self, stream: &CudaStream) -> Result<(), Error> {
        Ok(self.start.record(stream)?)
    }

    pub fn end(&self, stream: &CudaStream) -> Result<(), Error> {
        Ok(self.end.record(stream)?)
    }

    /// It waits for the end.
    pub fn length(&self) -> Result<Duration, Error> {
        self.end.synchronize()?;
        let api = &require()?.api;
        let (start, end) = (self.start.cu_event(), self.end.cu_event());
        // SAFETY: both events are alive. cudarc's own call is missing from drivers before CUDA 12.8.
        let milliseconds = answer(|time| unsafe { api.cuEventElapsedTime(time, start, end) })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

pub(crate) fn cache_bytes(context: &CudaContext) -> Result<usize, DriverError> {
    Ok(context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize)
}
