//! Reductions and scans over a whole block.
//!
//! Each warp leaves its partial result in shared atomics, with the number of the call. So threads that disagree get
//! wrong numbers and never race, and a warp that has returned is known by its old number.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::atomic::Ordering::Relaxed;
use crate::warp::{self, Number};
use crate::{SharedAtomics, barrier, thread};

/// The most warps that a block has.
const WARPS: usize = 1024 / warp::SIZE;

/// The shared memory for reductions and scans of `T`. It is a parameter of the kernel, for which the host passes nothing.
///
/// Every thread of the block that has not returned must make the same calls. Each call has one [`barrier`].
pub struct BlockWide<'a, T> {
    /// Two sets of slots take turns, so that a call may write while slow threads still read the one before.
    words: SharedAtomics<'a, u32>,
    calls: u32,
    value: PhantomData<T>,
}

impl<T: Number> BlockWide<'_, T> {
    /// A slot has the number of a call, and then a value.
    const SLOT: usize = 1 + T::WORDS;
    pub(crate) const ROOM: usize = 2 * WARPS * Self::SLOT;

    /// # Safety
    /// As for `SharedAtomics::new`, with room for [`ROOM`](Self::ROOM) words.
    #[inline]
    pub(crate) unsafe fn new(start: *mut u32) -> Self {
        // SAFETY: the caller's promise, and no block has more warps than there is room for.
        let words = unsafe { SharedAtomics::new(start, 2 * warps() * Self::SLOT) };
        Self { words, calls: 0, value: PhantomData }
    }

    /// Combines the values of the threads that have not returned, and gives each the result. `combine` should be
    /// commutative and associative, as a sum or a maximum is.
    #[inline]
    #[track_caller]
    pub fn reduce(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let (mut total, mut has_total) = (value, false);
        self.exchange(warp::reduce(value, &combine), |_, partial| {
            (total, has_total) = (if has_total { combine(total, partial) } else { partial }, true);
        });
        total
    }

    /// Gives the combined values of the threads before this one, and those of all threads. `combine` should be
    /// associative, and `identity` should change nothing, as zero does in a sum.
    #[inline]
    #[track_caller]
    pub fn scan(&mut self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
        let (in_warp, of_warp) = warp::scan(value, identity, &combine);
        let (mut before, mut total) = (identity, identity);
        self.exchange(of_warp, |other, partial| {
            (before, total) =
                (if other == warp::index() { total } else { before }, combine(total, partial));
        });
        (combine(before, in_warp), total)
    }

    /// Visits the number and the value of each warp that is there. A warp's value is that of its lowest lane.
    #[inline]
    #[track_caller]
    fn exchange(&mut self, value: T, mut visit: impl FnMut(usize, T)) {
        self.calls = self.calls.checked_add(1).expect("a thread has made 2³² block-wide calls");
        let (call, words) = (self.calls, &*self.words);
        let slot = move |warp: usize| {
            &words[(call as usize % 2 * warps() + warp) * Self::SLOT..][..Self::SLOT]
        };
        let next = |place: &Cell<usize>| place.replace(place.get() + 1);
        if warp::is_lowest_lane() {
            let (own, place) = (slot(warp::index()), Cell::new(1));
            own[0].store(call, Relaxed);
            value.map_words(&|word| {
                own[next(&place)].store(word, Relaxed);
                word
            });
        }
        barrier();
        for warp in crate::unrolled(0..warps()) {
            let (other, place) = (slot(warp), Cell::new(1));
            let partial = value.map_words(&|_| other[next(&place)].load(Relaxed));
            if other[0].load(Relaxed) == call {
                visit(warp, partial);
            }
        }
    }
}

#[inline]
fn warps() -> usize {
    thread::count_in_block().div_ceil(warp::SIZE).min(WARPS)
}
