//! A queue of stages in shared memory, which copies fill in the background.
//!
//! Each stage has two barriers, which count arrivals in laps. `full` ends a lap when the stage's copies have landed, and
//! `empty` ends one when every thread of the block has read the stage. A thread copies only after `empty`, and reads only
//! after `full`. It keeps its own place in the ring, and arrives once in each lap. So no barrier gets a whole lap ahead of
//! any thread, and a thread that returns or loses count stops the others. None can race.

mod staged;
mod tiled;

use std::marker::PhantomData;

pub use staged::{OneTile, Stage, Staged, Transposed};
pub(crate) use staged::{ROW_BYTES, offset_in_stage};
#[cfg(not(gpu_device))]
pub(crate) use tiled::PIECE;
pub use tiled::{Bits, Source, Tiled};

use crate::{machine, thread};

/// The most stages that a kernel's rings have together. gpu-build knows this number.
pub(crate) const MOST_STAGES: usize = 32;

/// The start of a kernel's ring memory. The stages follow it, and keep its alignment.
#[repr(C, align(1024))]
pub struct Control {
    /// For each warpgroup, where its warps compare their products.
    pub(crate) tokens: [u64; 8],
    pub(crate) gates: [Gate; MOST_STAGES],
}

/// The barriers of one stage.
#[repr(C)]
pub(crate) struct Gate {
    full: u64,
    empty: u64,
    /// The parity of the latest lap for which the copy engine was started. Only the first thread uses it.
    started: u32,
}

/// A stage and the parity of a lap, as a count of pushes or pops that wraps at `2 * N`.
#[derive(Clone, Copy)]
struct Place<const N: usize>(u32);

impl<const N: usize> Place<N> {
    #[inline]
    fn stage(self) -> usize {
        (self.0 % N as u32) as usize
    }

    #[inline]
    fn parity(self) -> u32 {
        (self.0 >= N as u32).into()
    }

    #[inline]
    fn advance(&mut self) {
        self.0 = self.0.wrapping_add(1) % (2 * N as u32);
    }
}

/// A queue of `N` stages in shared memory. A stage is a [`Staged`] tile or a [`Transposed`] one, or a pair or a triple of them.
///
/// It is a parameter of the kernel, for which the host passes nothing. [`push`](Self::push) starts to copy tiles of
/// [`Tiled`] matrices into the next stage, and [`pop`](Self::pop) waits for the oldest stage and lends it out.
/// [`feed`](Self::feed) does both in the order that hides the copies, and so does
/// [`Sums::add_products`](crate::Sums::add_products).
///
/// Every thread of the block must make the same pushes and pops. Otherwise the kernel may hang on a GPU, and panics on
/// the CPU. The kernel needs sm_80 or later, and a `block` of whole warps.
///
/// ```
/// use gpu_device::{Disjoint2, Ring, Staged, Tiled, Tiles, cpu, kernel};
///
/// #[kernel(block = 32)]
/// fn transpose(x: Tiled<f32, 32, 32>, mut y: Disjoint2<f32, Tiles<32, 32>>, mut ring: Ring<Staged<f32, 32, 32>, 1>) {
///     for mut tile in y.all_mine() {
///         let (top, left) = tile.origin();
///         ring.push(x.at(left, top));
///         ring.pop(|x| tile.fill(|row, column| [[x.get(column, row)]]));
///     }
/// }
///
/// let mut y = [0.0; 8];
/// cpu::launch!(cpu::Launch::cover(), transpose((&[1., 2., 3., 4., 5., 6., 7., 8.], 4), (&mut y, 2), _));
/// assert_eq!(y, [1., 5., 2., 6., 3., 7., 4., 8.]);
/// ```
pub struct Ring<'a, S, const N: usize> {
    control: *mut Control,
    gates: *mut Gate,
    stages: *mut u8,
    pushed: Place<N>,
    popped: Place<N>,
    /// How many stages this thread has pushed and not popped.
    held: u32,
    borrow: PhantomData<&'a mut S>,
}

impl<'a, S: Stage, const N: usize> Ring<'a, S, N> {
    pub(crate) const BYTES: usize = {
        assert!(N >= 1 && N <= MOST_STAGES, "a ring has 1 to 32 stages");
        N * S::BYTES
    };

    /// # Safety
    /// The gates and the stages are this ring's alone. Each thread of the block makes one of these for them, uses it only
    /// after a barrier, and calls [`finish`] before it ends.
    #[inline]
    pub(crate) unsafe fn new(control: *mut Control, gates: *mut Gate, stages: *mut u8) -> Self {
        if thread::index_in_block() == 0 {
            let threads = thread::count_in_block() as u32;
            // SAFETY: no other thread uses the gates before the barrier.
            unsafe {
                for gate in (0..N).map(|stage| gates.add(stage)) {
                    let copiers = if machine::has_copy_engine() { 1 } else { threads };
                    machine::init_barrier(&raw mut (*gate).full, copiers);
                    machine::init_barrier(&raw mut (*gate).empty, threads);
                    // A new barrier counts as having ended an odd lap.
                    (*gate).started = 1;
                }
            }
            machine::order_before_engine();
        }
        let start = Place(0);
        Self { control, gates, stages, pushed: start, popped: start, held: 0, borrow: PhantomData }
    }

    #[inline]
    fn parts_at(&self, place: Place<N>) -> (*mut Gate, *mut u8) {
        // SAFETY: the stage is one of this ring's.
        unsafe { (self.gates.add(place.stage()), self.stages.add(place.stage() * S::BYTES)) }
    }

    /// Starts to copy these tiles into the next stage, once every thread has popped what it held before.
    ///
    /// # Panics
    /// If all `N` stages have been pushed and not popped.
    #[inline]
    #[track_caller]
    pub fn push(&mut self, from: S::Source<'_>) {
        assert!(self.held < N as u32, "the ring is full. Pop a stage before the next push");
        self.start_copies(from);
        self.held = self.held.wrapping_add(1);
    }

    /// It hangs if this thread still holds the stage.
    #[inline]
    fn start_copies(&mut self, from: S::Source<'_>) {
        let ((gate, stage), parity) = (self.parts_at(self.pushed), self.pushed.parity());
        // SAFETY: once `empty` has ended the lap before, no thread reads the stage until `full` ends this one.
        unsafe {
            let (full, empty) = (&raw mut (*gate).full, &raw mut (*gate).empty);
            if !machine::has_copy_engine() {
                machine::wait(empty, parity ^ 1);
                let has_stored = S::copy(from, stage, full);
                machine::arrive_after_copies(full, has_stored);
            } else if thread::index_in_block() == 0 {
                machine::wait(empty, parity ^ 1);
                (*gate).started = parity;
                machine::expect_bytes(full, S::BYTES as u32);
                S::copy(from, stage, full);
            }
        }
        self.pushed.advance();
    }

    /// Waits for the oldest stage, lends it to the function, and then frees it.
    ///
    /// # Panics
    /// If no stage has been pushed.
    #[inline]
    #[track_caller]
    pub fn pop<R>(&mut self, read: impl FnOnce(&S) -> R) -> R {
        assert!(self.held > 0, "the ring is empty. Push a stage before the next pop");
        let (result, lease) = self.lend(read);
        // SAFETY: the function has returned.
        unsafe { lease.release() };
        self.held = self.held.wrapping_sub(1);
        result
    }

    /// If the function unwinds, the stage stays the oldest.
    #[inline]
    fn lend<R>(&mut self, read: impl FnOnce(&S) -> R) -> (R, Lease) {
        let (gate, stage) = self.parts_at(self.popped);
        // SAFETY: once `full` has ended this lap, nothing writes the stage until this thread arrives at `empty`.
        let stage = unsafe {
            machine::wait(&raw mut (*gate).full, self.popped.parity());
            S::at(stage, self.control)
        };
        let result = read(&stage);
        if stage.is_loaded() {
            machine::order_before_engine();
        }
        self.popped.advance();
        (result, Lease(Some(gate)))
    }

    /// With a stage to spare, a push need not wait for the threads that are still at the same step.
    const AHEAD: u32 = if N > 2 { N as u32 - 1 } else { N as u32 };

    /// Pushes the first of these sources. Each [`Feed::pop`] then pushes another, so that copies run ahead of the reads.
    #[inline]
    #[track_caller]
    pub fn feed<'s, I>(&mut self, sources: I) -> Feed<'_, 'a, S, N, I::IntoIter>
    where
        I: IntoIterator<Item = S::Source<'s>>,
    {
        let mut sources = sources.into_iter();
        while self.held < Self::AHEAD
            && let Some(source) = sources.next()
        {
            self.push(source);
        }
        Feed { ring: self, sources }
    }

    /// The control block, and the stage that the next push fills.
    #[inline]
    #[track_caller]
    pub(crate) fn next_if_empty(&self) -> (*mut Control, *const u8) {
        assert!(self.held == 0, "the ring must be empty here. Pop what has been pushed");
        (self.control, self.parts_at(self.popped).1)
    }

    /// Feeds an empty ring so many sources, and reads each. If the reads lag, each stage is freed only after the next read, and
    /// the last is left to the caller.
    ///
    /// Nothing in the loop may panic: with a call there, ptxas would make each product wait for the one before.
    ///
    /// # Safety
    /// A read ends before it returns, or with `lags`, before the next one does. The ring then has three or more stages.
    #[inline]
    pub(crate) unsafe fn stream<'s>(
        &mut self,
        steps: u32,
        lags: bool,
        mut next_source: impl FnMut() -> S::Source<'s>,
        mut read: impl FnMut(&S),
    ) -> Lease {
        for _ in 0..steps.min(Self::AHEAD) {
            self.start_copies(next_source());
        }
        let mut earlier = Lease(None);
        for left in (0..steps).rev() {
            let ((), lease) = self.lend(&mut read);
            // SAFETY: the caller's promise.
            unsafe { if lags { std::mem::replace(&mut earlier, lease) } else { lease }.release() };
            if left >= Self::AHEAD {
                self.start_copies(next_source());
            }
        }
        earlier
    }
}

/// A stage that this thread has yet to free, if there is one.
#[must_use]
pub(crate) struct Lease(Option<*mut Gate>);

impl Lease {
    /// # Safety
    /// This thread's reads of the stage have ended, and its kernel has not.
    #[inline]
    pub unsafe fn release(self) {
        if let Some(gate) = self.0 {
            // SAFETY: the caller's promise.
            unsafe { machine::arrive(&raw mut (*gate).empty) };
        }
    }
}

/// A [`Ring`] that pushes from an iterator as it is popped. Stages that it has pushed stay in the ring if it is dropped.
pub struct Feed<'r, 'a, S, const N: usize, I> {
    ring: &'r mut Ring<'a, S, N>,
    sources: I,
}

impl<'s, S: Stage, const N: usize, I: Iterator<Item = S::Source<'s>>> Feed<'_, '_, S, N, I> {
    /// As [`Ring::pop`], and then pushes the next source, if there is one.
    #[inline]
    #[track_caller]
    pub fn pop<R>(&mut self, read: impl FnOnce(&S) -> R) -> R {
        let result = self.ring.pop(read);
        if let Some(source) = self.sources.next() {
            self.ring.push(source);
        }
        result
    }
}

/// Waits for the copies that this thread has started. They would otherwise land in the memory of a later block.
///
/// # Safety
/// So many gates belong to rings that have been made.
#[inline]
pub(crate) unsafe fn finish(control: *mut Control, stages: usize) {
    if !machine::has_copy_engine() {
        machine::wait_for_own_copies();
    } else if thread::index_in_block() == 0 {
        for stage in 0..stages {
            // SAFETY: the gate is valid, and only this thread could start another lap of `full`.
            unsafe {
                let gate = (&raw mut (*control).gates).cast::<Gate>().add(stage);
                machine::wait(&raw mut (*gate).full, (*gate).started);
            }
        }
    }
}
