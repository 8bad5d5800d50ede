//! Works out, from the calls that the driver saw, which accesses to memory are ordered.
//!
//! The rules are CUDA's. Work on a stream is in order, and a wait adds what its event last recorded.
//! The default stream and each thread's own wait for each other. After the host has waited for
//! something, all later work comes after that.

use std::collections::HashMap;
use std::ops::Range;

use driver_stand_in::{Call, Handle, is_per_thread};

/// A bit for each piece of work, by its number.
type Set = u128;

#[derive(Debug)]
pub struct Access {
    work: usize,
    /// The work that has ended before this begins.
    after: Set,
    bytes: Range<u64>,
    /// The address of the allocation.
    buffer: u64,
    is_write: bool,
    is_launch: bool,
}

#[derive(Default)]
pub struct History {
    streams: HashMap<Handle, Set>,
    events: HashMap<Handle, Set>,
    host: Set,
    works: usize,
    allocations: Vec<Range<u64>>,
    accesses: Vec<Access>,
}

impl History {
    /// Each launch must be of a kernel that takes a slice of floats, and then one that it writes.
    pub fn of(calls: &[Call]) -> Self {
        let mut history = Self::default();
        calls.iter().for_each(|call| history.add(call));
        history
    }

    fn add(&mut self, call: &Call) {
        match *call {
            Call::Wait { stream, event } => {
                let after = self.before(stream) | self.events.get(&event).unwrap_or(&0);
                self.streams.insert(stream, after);
            }
            Call::Record { stream, event } => _ = self.events.insert(event, self.before(stream)),
            Call::SynchronizeStream(stream) => self.host |= self.streams.get(&stream).unwrap_or(&0),
            Call::SynchronizeContext => self.host = (1 << self.works) - 1,
            Call::Allocate { stream, address, size } => {
                self.allocations.push(address..address + size as u64);
                self.work(stream, false, &[(address, size as u64, true)]);
            }
            Call::Free { stream, address } => {
                let size = self.allocation_of(address).map_or(0, |bytes| bytes.end - address);
                self.work(stream, false, &[(address, size, true)]);
            }
            Call::Copy { stream, address, size, is_write } => {
                self.work(stream, false, &[(address, size as u64, is_write)]);
            }
            Call::Launch(ref launch) => {
                let word = |index: usize| {
                    u64::from_ne_bytes(launch.arguments[index][..].try_into().unwrap())
                };
                self.work(
                    launch.stream,
                    true,
                    &[(word(0), 4 * word(1), false), (word(2), 4 * word(3), true)],
                );
            }
            _ => {}
        }
    }

    /// What has ended before the stream's next work begins.
    fn before(&self, stream: Handle) -> Set {
        let is_awaited = |other: Handle| {
            other == stream
                || (stream == 0 && is_per_thread(other))
                || (other == 0 && is_per_thread(stream))
        };
        let awaited = self.streams.iter().filter(|(other, _)| is_awaited(**other));
        awaited.fold(self.host, |all, (_, set)| all | set)
    }

    fn allocation_of(&self, address: u64) -> Option<&Range<u64>> {
        self.allocations.iter().find(|bytes| bytes.contains(&address))
    }

    /// Each of `touched` is an address, a size and whether it is written.
    fn work(&mut self, stream: Handle, is_launch: bool, touched: &[(u64, u64, bool)]) {
        let (work, after) = (self.works, self.before(stream));
        self.works += 1;
        self.streams.insert(stream, after | 1 << work);
        for &(address, size, is_write) in touched {
            let buffer = self.allocation_of(address).map_or(address, |bytes| bytes.start);
            self.accesses.push(Access {
                work,
                after,
                bytes: address..address + size,
                buffer,
                is_write,
                is_launch,
            });
        }
    }

    /// The pairs of accesses to the same bytes that may run at once.
    fn concurrent(&self) -> impl Iterator<Item = (&Access, &Access)> {
        let pairs = self
            .accesses
            .iter()
            .flat_map(|first| self.accesses.iter().map(move |second| (first, second)));
        pairs.filter(|(first, second)| {
            let overlap =
                first.bytes.start < second.bytes.end && second.bytes.start < first.bytes.end;
            overlap && first.work < second.work && second.after & 1 << first.work == 0
        })
    }

    /// A pair of which one writes and one is a launch.
    pub fn race(&self) -> Option<(&Access, &Access)> {
        self.concurrent().find(|(first, second)| {
            (first.is_write || second.is_write)
                && (first.is_launch || second.is_launch)
                && !self.is_lost_by_cudarc(first, second)
        })
    }

    /// cudarc keeps one event for its reads of a buffer, which a second read replaces without waiting.
    /// Nothing then shows the first, whether the write that follows is cudarc's or a launch.
    fn is_lost_by_cudarc(&self, first: &Access, second: &Access) -> bool {
        let is_its_read = |access: &Access| {
            !access.is_launch && !access.is_write && access.buffer == first.buffer
        };
        let between = first.work + 1..second.work;
        is_its_read(first)
            && self.accesses.iter().any(|other| is_its_read(other) && between.contains(&other.work))
    }

    pub fn launches(&self) -> usize {
        self.accesses.iter().filter(|access| access.is_launch).count() / 2
    }

    /// Whether two launches may read the same bytes at once.
    pub fn has_overlapping_readers(&self) -> bool {
        self.concurrent().any(|(first, second)| first.is_launch && second.is_launch)
    }
}
