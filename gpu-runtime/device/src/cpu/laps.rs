//! The barriers of a block's rings, and the tiles that its threads are pushing.

use std::collections::HashMap;

/// Each is known by its address.
#[derive(Default)]
pub(super) struct Laps {
    /// How many arrivals end a lap, and how many there have been in all.
    barriers: HashMap<usize, (u32, u64)>,
    /// For each tile of a stage, its source and how many threads have named that.
    sources: HashMap<usize, ([usize; 3], usize)>,
}

impl Laps {
    pub fn init(&mut self, barrier: usize, arrivals: u32) {
        self.barriers.insert(barrier, (arrivals, 0));
    }

    /// Returns whether that ended a lap.
    pub fn arrive(&mut self, barrier: usize) -> bool {
        let (needed, arrivals) =
            self.barriers.get_mut(&barrier).expect("a ring makes its barriers first");
        *arrivals += 1;
        arrivals.is_multiple_of((*needed).into())
    }

    /// Whether the latest lap to end has this parity. As on a GPU, nothing tells it from the lap two before.
    pub fn has_ended(&self, barrier: usize, parity: u32) -> bool {
        let (needed, arrivals) = self.barriers[&barrier];
        arrivals / u64::from(needed) % 2 != parity.into()
    }

    /// Whether the threads that have pushed this tile in this lap named the same source.
    pub fn is_same_source(&mut self, tile: usize, source: [usize; 3], threads: usize) -> bool {
        let (first, named) = self.sources.entry(tile).or_insert((source, 0));
        let is_same = *first == source;
        *named += 1;
        if *named == threads {
            self.sources.remove(&tile);
        }
        is_same
    }
}
