//! Orders the launches of one capture, where it has several streams.
//!
//! A buffer's own events cannot cross the edge of a capture. So each stream gets an event that lives
//! inside it, and stands for that stream's latest launch.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::{CudaStream, DriverError};

use super::driver::{self, LooseEvent, StreamIdentity};
use crate::buffer::Access;

/// The driver does not say when a capture ends, so those that were used longest ago are forgotten.
const REMEMBERED_CAPTURES: usize = 256;

/// A capture that is in progress, by the driver's ID.
pub(super) struct Capture(u64);

#[derive(Default)]
struct Launches {
    streams: Vec<(StreamIdentity, LooseEvent)>,
    /// For each buffer, its last writer and the readers since, by their indices in `streams`.
    users: HashMap<usize, Vec<(usize, Access)>>,
}

impl Capture {
    pub fn of(stream: &CudaStream) -> Option<Self> {
        driver::capture_id(stream).map(Self)
    }

    pub fn wait_for_users(
        &self,
        stream: &CudaStream,
        buffer: usize,
        access: Access,
    ) -> Result<(), DriverError> {
        self.with_launches(|launches| {
            for (index, earlier) in launches.users.get(&buffer).into_iter().flatten() {
                let (identity, event) = &launches.streams[*index];
                let conflicts = access == Access::Write || *earlier == Access::Write;
                if conflicts && *identity != StreamIdentity::of(stream) {
                    event.hold_up(stream)?;
                }
            }
            Ok(())
        })
    }

    pub fn add_user(
        &self,
        stream: &CudaStream,
        buffer: usize,
        access: Access,
    ) -> Result<(), DriverError> {
        self.with_launches(|Launches { streams, users }| {
            let identity = StreamIdentity::of(stream);
            let index =
                streams.iter().position(|(known, _)| *known == identity).unwrap_or(streams.len());
            if index == streams.len() {
                streams.push((identity, LooseEvent::new(stream.context())?));
            }
            let users = users.entry(buffer).or_default();
            // A write has waited for all earlier users, and so stands for them.
            users.retain(|user| access == Access::Read && *user != (index, access));
            users.push((index, access));
            streams[index].1.record(stream)
        })
    }

    fn with_launches<T>(&self, work: impl FnOnce(&mut Launches) -> T) -> T {
        /// The one that was used last comes last.
        static CAPTURES: Mutex<Vec<(u64, Launches)>> = Mutex::new(Vec::new());
        let mut captures = CAPTURES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = captures.iter().rposition(|(id, _)| *id == self.0);
        let mut launches = known.map(|index| captures.remove(index).1).unwrap_or_default();
        if captures.len() == REMEMBERED_CAPTURES {
            captures.remove(0);
        }
        let outcome = work(&mut launches);
        captures.push((self.0, launches));
        outcome
    }
}
