//! Outputs that any thread may write anywhere, and that none can read.
//!
//! Each write is a relaxed atomic store of numbers, for which any bits are valid. So no two writes race.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16};

use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::warp::{self, Number};
use crate::{SharedAtomics, barrier};

/// A buffer in which any thread can set any element. The host passes `&mut buffer`.
///
/// If several threads set one element, each number in it comes from one of them.
pub struct Scatter<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T: Number> Scatter<'_, T> {
    /// # Safety
    /// The elements are valid and aligned, and nothing but values of this type uses them meanwhile.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self {
        Self { start, len, borrow: PhantomData }
    }

    /// How many elements it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Sets an element.
    ///
    /// # Panics
    /// If there is no such element.
    #[inline]
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        assert!(index < self.len, "the output has no room for this element");
        for part in 0..size_of::<T>() / align_of::<T>() {
            // SAFETY: both are inside a `T`, which is made of numbers as wide as its alignment. Every access to the buffer
            // is an atomic of that width.
            unsafe {
                let offset = part * align_of::<T>();
                let (from, to) =
                    ((&raw const value).byte_add(offset), self.start.add(index).byte_add(offset));
                match align_of::<T>() {
                    1 => AtomicU8::from_ptr(to.cast()).store(*from.cast(), Relaxed),
                    2 => AtomicU16::from_ptr(to.cast()).store(*from.cast(), Relaxed),
                    4 => <Atomic<u32>>::from_ptr(to.cast()).store(*from.cast(), Relaxed),
                    _ => <Atomic<u64>>::from_ptr(to.cast()).store(*from.cast(), Relaxed),
                }
            }
        }
    }
}

/// A buffer that threads add elements to, in no fixed order. The host passes `(&mut buffer, &mut count)`.
///
/// `count` has one `u64`, which says how many elements the buffer holds, before the launch and after it.
pub struct Append<'a, T> {
    elements: Scatter<'a, T>,
    count: &'a Atomic<u64>,
    /// How many slots the block has asked for in all, and the halves of the first slot that it got last.
    in_block: SharedAtomics<'a, u32, 3>,
    /// The first of those before the next call.
    asked: u32,
}

impl<'a, T: Number> Append<'a, T> {
    #[inline]
    pub(crate) fn new(
        elements: Scatter<'a, T>,
        count: &'a Atomic<u64>,
        in_block: SharedAtomics<'a, u32, 3>,
    ) -> Self {
        Self { elements, count, in_block, asked: 0 }
    }

    /// Adds one element.
    ///
    /// # Panics
    /// If the buffer is full.
    #[inline]
    #[track_caller]
    pub fn push(&self, value: T) {
        self.elements.set(self.count.fetch_add(1, Relaxed) as usize, value);
    }

    /// Adds each value that is `Some`, with one atomic for the whole block. That is much faster where many threads add.
    ///
    /// Every thread of the block that has not returned must call it. It has two [`barrier`]s.
    ///
    /// # Panics
    /// If the buffer is full.
    #[inline]
    #[track_caller]
    pub fn push_together<const N: usize>(&mut self, values: [Option<T>; N]) {
        let votes = values.map(|value| warp::ballot(value.is_some()));
        let in_warp = votes.iter().map(|lanes| lanes.count_ones()).sum();
        let (asked, low, high) = (&self.in_block[0], &self.in_block[1], &self.in_block[2]);
        let asks = warp::is_lowest_lane() && in_warp > 0;
        let before =
            if asks { asked.fetch_add(in_warp, Relaxed).wrapping_sub(self.asked) } else { 0 };
        barrier();
        let earlier = std::mem::replace(&mut self.asked, asked.load(Relaxed));
        // The warp that asked first takes the slots for all.
        if asks && before == 0 {
            let first = self.count.fetch_add(self.asked.wrapping_sub(earlier).into(), Relaxed);
            low.store(first as u32, Relaxed);
            high.store((first >> 32) as u32, Relaxed);
        }
        let before = warp::of_lowest_lane(before) as usize;
        barrier();
        let mut next =
            ((high.load(Relaxed) as usize) << 32 | low.load(Relaxed) as usize).wrapping_add(before);
        // Neighbouring lanes get neighbouring slots, so their stores are joined.
        for (value, lanes) in values.iter().zip(&votes) {
            if let Some(value) = *value {
                self.elements.set(
                    next.wrapping_add((lanes & ((1 << warp::lane()) - 1)).count_ones() as usize),
                    value,
                );
            }
            next = next.wrapping_add(lanes.count_ones() as usize);
        }
    }
}
