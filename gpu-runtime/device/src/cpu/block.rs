//! One block while it runs: who is waiting for whom, and its shared memory.

use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::laps::Laps;
use crate::sums::GROUP_THREADS;
use crate::warp::{self, Source};

/// What a shuffle gives for a lane that is not there. It is a NaN in every type of float.
const MISSING_LANE: u32 = u32::MAX;

/// A thread's panic leaves nothing half done under these locks.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Barrier {
    Plain,
    Checked,
}

/// What a thread waits at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    /// Its answer is 1 if every thread's barrier was checked.
    Barrier(Barrier),
    Shuffle {
        source: Source,
        value: u32,
        operand: u32,
    },
    Ballot(bool),
    /// The end of a lap of a ring's barrier.
    Lap {
        barrier: usize,
        parity: u32,
    },
    /// Its answer is 1 if all threads of the warpgroup make the same one.
    Product {
        call: &'static Location<'static>,
        token: [usize; 3],
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Running,
    Waiting(Wait),
    /// It has its answer, and has yet to wake.
    Answered(u32),
    Returned,
}

pub(super) struct Block {
    state: Mutex<State>,
    /// One for each warp, so that a shuffle does not wake the whole block.
    changed: Vec<Condvar>,
    /// By the index of the parameter.
    memory: Mutex<HashMap<u32, Allocation>>,
}

struct State {
    threads: Vec<Status>,
    at_barrier: usize,
    returned: usize,
    is_stopped: bool,
    laps: Laps,
}

impl Block {
    pub fn new(threads: usize) -> Self {
        let state = State {
            threads: vec![Status::Running; threads],
            at_barrier: 0,
            returned: 0,
            is_stopped: false,
            laps: Laps::default(),
        };
        Self {
            state: Mutex::new(state),
            changed: (0..threads.div_ceil(warp::SIZE)).map(|_| Condvar::new()).collect(),
            memory: Mutex::default(),
        }
    }

    /// Waits for the other threads, and gives the answer.
    pub fn wait(&self, thread: usize, wait: Wait) -> u32 {
        let mut state = lock(&self.state);
        if let Wait::Lap { barrier, parity } = wait
            && state.laps.has_ended(barrier, parity)
        {
            return 0;
        }
        state.threads[thread] = Status::Waiting(wait);
        state.at_barrier += usize::from(matches!(wait, Wait::Barrier(_)));
        self.release_those_ready(&mut state, thread);
        loop {
            if state.is_stopped {
                // The panic that stopped the launch has been shown, and this one is not.
                std::panic::resume_unwind(Box::new(()));
            }
            if let Status::Answered(answer) = state.threads[thread] {
                state.threads[thread] = Status::Running;
                return answer;
            }
            let changed = &self.changed[thread / warp::SIZE];
            state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Gives whether this was the last thread.
    pub fn leave(&self, thread: usize) -> bool {
        let mut state = lock(&self.state);
        state.threads[thread] = Status::Returned;
        state.returned += 1;
        self.release_those_ready(&mut state, thread);
        state.returned == state.threads.len()
    }

    /// Makes every thread that waits, now or later, unwind.
    pub fn stop(&self) {
        lock(&self.state).is_stopped = true;
        self.changed.iter().for_each(Condvar::notify_all);
    }

    /// `thread` has just begun to wait, or has returned.
    fn release_those_ready(&self, state: &mut State, thread: usize) {
        let warp = thread / warp::SIZE;
        let lanes = warp * warp::SIZE..state.threads.len().min((warp + 1) * warp::SIZE);
        if state.answer_warp(lanes) {
            self.changed[warp].notify_all();
        } else if state.answer_barrier() || state.answer_warpgroup(thread / GROUP_THREADS) {
            self.changed.iter().for_each(Condvar::notify_all);
        } else {
            let can_go_on =
                |status: &Status| matches!(status, Status::Running | Status::Answered(_));
            assert!(
                state.is_stopped
                    || state.returned == state.threads.len()
                    || state.threads.iter().any(can_go_on),
                "the threads of a block wait for others that never come, which would hang a GPU. All must make the same pushes, \
                 pops and products"
            );
        }
    }

    pub fn init_laps(&self, barrier: usize, arrivals: u32) {
        lock(&self.state).laps.init(barrier, arrivals);
    }

    /// Arrives at a ring's barrier, and wakes the threads that wait for it if that ends a lap.
    pub fn arrive(&self, barrier: usize) {
        let mut state = lock(&self.state);
        if !state.laps.arrive(barrier) {
            return;
        }
        for status in &mut state.threads {
            if matches!(status, Status::Waiting(Wait::Lap { barrier: own, .. }) if *own == barrier)
            {
                *status = Status::Answered(0);
            }
        }
        self.changed.iter().for_each(Condvar::notify_all);
    }

    pub fn is_same_source(&self, tile: usize, source: [usize; 3]) -> bool {
        let mut state = lock(&self.state);
        let threads = state.threads.len();
        state.laps.is_same_source(tile, source, threads)
    }

    /// The memory of one parameter, which the first thread to ask allocates.
    pub fn memory(&self, parameter: u32, bytes: usize, align: usize) -> *mut u8 {
        lock(&self.memory).entry(parameter).or_insert_with(|| Allocation::new(bytes, align)).start
    }
}

impl State {
    fn answer_barrier(&mut self) -> bool {
        if self.at_barrier == 0 || self.at_barrier + self.returned < self.threads.len() {
            return false;
        }
        let are_all_checked =
            !self.threads.contains(&Status::Waiting(Wait::Barrier(Barrier::Plain)));
        for status in self.threads.iter_mut().filter(|status| **status != Status::Returned) {
            *status = Status::Answered(are_all_checked.into());
        }
        self.at_barrier = 0;
        true
    }

    /// Answers the threads of a warpgroup, if all that are left wait at a product.
    fn answer_warpgroup(&mut self, group: usize) -> bool {
        let Some(threads) = self.threads.chunks_mut(GROUP_THREADS).nth(group) else { return false };
        let is_at_product =
            |status: &Status| matches!(status, Status::Waiting(Wait::Product { .. }));
        if !threads.iter().any(is_at_product)
            || !threads.iter().all(|one| is_at_product(one) || *one == Status::Returned)
        {
            return false;
        }
        let agree = threads.iter().all(|status| *status == threads[0]);
        threads
            .iter_mut()
            .filter(|status| is_at_product(status))
            .for_each(|status| *status = Status::Answered(agree.into()));
        true
    }

    /// Answers the lanes, if all that are left wait at a shuffle or a vote.
    fn answer_warp(&mut self, lanes: Range<usize>) -> bool {
        let lanes = &mut self.threads[lanes];
        let mut waits = [None; warp::SIZE];
        for (wait, status) in waits.iter_mut().zip(&*lanes) {
            match status {
                // Another warp may end that lap.
                Status::Waiting(Wait::Lap { .. }) => return false,
                Status::Waiting(own) => *wait = Some(*own),
                Status::Returned => {}
                Status::Running | Status::Answered(_) => return false,
            }
        }
        let Some(first) = waits.iter().flatten().next() else { return false };
        assert!(
            waits.iter().flatten().all(|wait| wait.meets(*first)),
            "the lanes of a warp wait for each other at different calls, which would hang a GPU"
        );
        if let Wait::Barrier(_) | Wait::Product { .. } = first {
            return false;
        }
        for (lane, status) in lanes.iter_mut().enumerate() {
            if let Some(wait) = waits[lane] {
                *status = Status::Answered(answer(lane, wait, &waits));
            }
        }
        true
    }
}

impl Wait {
    fn meets(self, other: Self) -> bool {
        match (self, other) {
            (Self::Shuffle { source, .. }, Self::Shuffle { source: other, .. }) => source == other,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other),
        }
    }
}

fn answer(lane: usize, wait: Wait, waits: &[Option<Wait>; warp::SIZE]) -> u32 {
    let Wait::Shuffle { source, operand, .. } = wait else {
        let voters = (0..warp::SIZE).filter(|lane| waits[*lane] == Some(Wait::Ballot(true)));
        return voters.map(|lane| 1 << lane).sum();
    };
    let operand = operand as usize;
    let read = match source {
        Source::Lane => operand,
        Source::Below => lane.checked_sub(operand).unwrap_or(lane),
        Source::Above if lane + operand < warp::SIZE => lane + operand,
        Source::Above => lane,
        Source::Xor => lane ^ operand,
    };
    match waits[read] {
        Some(Wait::Shuffle { value, .. }) => value,
        _ => MISSING_LANE,
    }
}

struct Allocation {
    start: *mut u8,
    layout: Layout,
}

// SAFETY: it owns its memory, and never reads it.
unsafe impl Send for Allocation {}

impl Allocation {
    fn new(bytes: usize, align: usize) -> Self {
        let layout = Layout::from_size_align(bytes.max(1), align.max(16));
        let layout = layout.expect("the shared memory is too large");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, layout }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start, self.layout) };
    }
}
