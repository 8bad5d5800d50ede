//! Orders launches and copies against the other users of their buffers.
//!
//! An allocation remembers each stream's latest read and write. New work waits for those of other streams that
//! conflict with it. So readers overlap, and work on a single stream needs no event.

use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Mutex};

use super::api::{Answer, Fault};
use super::context::{Mark, Queue, Stream, lock};
use crate::buffer::Access;

/// The uses of one allocation that may not have ended.
#[derive(Debug, Default)]
pub(super) struct Users(Mutex<Uses>);

#[derive(Debug, Default)]
struct Uses {
    /// How many have been recorded.
    count: u64,
    latest: Vec<Use>,
}

#[derive(Debug)]
struct Use {
    queue: Arc<Queue>,
    access: Access,
    mark: Mark,
    /// The count when it was last recorded.
    number: u64,
}

/// The ordering of one launch or copy.
pub struct Order<'a> {
    queue: &'a Arc<Queue>,
    fault: Cell<Option<Fault>>,
    /// The end of the work, once it is queued.
    mark: OnceCell<Mark>,
}

/// A use that has been waited for, and is still to be recorded.
pub struct Acquired<'a> {
    users: &'a Users,
    access: Access,
    /// How many uses had been recorded when it waited.
    known: u64,
}

impl<'a> Order<'a> {
    /// It makes the stream's context current.
    #[inline]
    pub(super) fn on(stream: &'a Stream) -> Answer<Self> {
        stream.context().make_current()?;
        Ok(Self { queue: &stream.0, fault: Cell::new(None), mark: OnceCell::new() })
    }

    pub(super) fn is_of(&self, ordinal: usize) -> bool {
        self.queue.context.ordinal() == ordinal
    }

    /// Keeps the first fault for [`check`](Self::check).
    pub(super) fn note(&self, outcome: Answer) {
        self.fault.set(self.fault.get().or(outcome.err()));
    }

    pub(super) fn check(&self) -> Answer {
        self.fault.get().map_or(Ok(()), Err)
    }

    /// Makes the stream wait for the earlier uses that conflict with this one.
    pub(super) fn acquire<'u>(&self, users: &'u Users, access: Access) -> Acquired<'u> {
        let mut uses = lock(&users.0);
        for earlier in &mut uses.latest {
            let conflicts = access == Access::Write || earlier.access == Access::Write;
            if conflicts && !Arc::ptr_eq(&earlier.queue, self.queue) {
                self.note(earlier.queue.hold_up(self.queue, &mut earlier.mark));
            }
        }
        Acquired { users, access, known: uses.count }
    }

    /// Records a use once its work is queued. Threads may do so at once, for reads or for the parts of a split buffer.
    pub(super) fn record(&self, &Acquired { users, access, known }: &Acquired) {
        let mark = *self.mark.get_or_init(|| self.queue.mark());
        let mut uses = lock(&users.0);
        uses.count += 1;
        let number = uses.count;
        if access == Access::Write {
            // Whoever waits for this write also waits for all that the write waited for.
            uses.latest.retain(|earlier| earlier.number > known);
        }
        let is_own = |one: &&mut Use| one.access == access && Arc::ptr_eq(&one.queue, self.queue);
        match uses.latest.iter_mut().find(is_own) {
            Some(own) => (own.mark, own.number) = (own.mark.max(mark), number),
            None => uses.latest.push(Use { queue: self.queue.clone(), access, mark, number }),
        }
    }
}
