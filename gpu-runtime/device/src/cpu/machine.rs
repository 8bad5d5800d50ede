//! The CPU's stand-ins for a GPU's operations.

use std::fmt;
pub use std::ptr::{copy_nonoverlapping as load_word, copy_nonoverlapping as store_word};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::block::{Barrier, Wait};
use super::run::with_current;
pub use super::tensor::*;
use crate::atomic::{Kind, Level, Operation};
use crate::entry::{Description, Entry, Label, Passing};
use crate::owner::Unit;
use crate::thread::Dim;
use crate::warp::Source;

// Only a build for a GPU has a use for a kernel's description.
#[inline]
pub fn register(_: Entry) {}
pub fn describe_kernel(_: Description) {}
pub fn describe_generic(_: u32, _: &str, _: &str, _: Option<i128>) {}
pub fn describe_block(_: usize, _: usize, _: usize) {}
pub fn describe_max_threads(_: usize) {}
pub fn describe_min_blocks(_: usize) {}
pub fn describe_local_arrays() {}
pub fn describe_cover(_: u32, _: Unit, _: usize, _: usize) {}
pub fn describe_parameter(_: u32, _: Label, _: Passing, _: &str, _: usize, _: usize) {}

// Nor does anything here take hints.
#[inline]
pub fn unroll(_: usize) {}
pub fn overwrites(_: *mut u8, _: bool) {}

pub fn needs_first_values(_: *mut u8) -> bool {
    true
}

pub use std::convert::identity as opaque;

pub use barrier as first_barrier;

pub fn shared_memory(parameter: u32, bytes: usize, align: usize) -> *mut u8 {
    with_current(|current| current.block.memory(parameter, bytes, align))
}

pub fn dynamic_shared_memory(parameter: u32, align: usize) -> (*mut u8, usize) {
    let bytes = with_current(|current| current.shape.shared_memory);
    (shared_memory(parameter, bytes, align), bytes)
}

pub fn thread_idx() -> Dim {
    with_current(|current| current.thread_idx)
}

pub fn block_idx() -> Dim {
    with_current(|current| current.block_idx)
}

pub fn block_dim() -> Dim {
    with_current(|current| current.shape.block)
}

pub fn grid_dim() -> Dim {
    with_current(|current| current.shape.grid)
}

#[inline]
pub fn nvidia_arch() -> Option<u32> {
    None
}

pub(super) fn wait_for_others(wait: Wait) -> u32 {
    with_current(|current| current.block.wait(current.index_in_block, wait))
}

pub fn barrier() {
    wait_for_others(Wait::Barrier(Barrier::Plain));
}

/// Whether no thread arrived by [`barrier`].
pub fn checked_barrier() -> bool {
    wait_for_others(Wait::Barrier(Barrier::Checked)) != 0
}

pub fn shuffle(source: Source, value: u32, operand: u32) -> u32 {
    wait_for_others(Wait::Shuffle { source, value, operand })
}

pub fn ballot(condition: bool) -> u32 {
    wait_for_others(Wait::Ballot(condition))
}

#[inline]
pub fn fast_exp2(x: f32) -> f32 {
    Some(x.exp2()).filter(|power| !power.is_subnormal()).unwrap_or(0.0)
}

#[inline]
pub fn fast_tanh(x: f32) -> f32 {
    x.tanh()
}

#[inline]
pub fn rsqrt_f32(x: f32) -> f32 {
    x.sqrt().recip()
}

#[inline]
pub fn rsqrt_f64(x: f64) -> f64 {
    x.sqrt().recip()
}

/// Gives the bits that it found. The strongest ordering and the widest scope serve for all.
///
/// # Safety
/// The pointer is to a number of this kind, which is only accessed atomically.
pub unsafe fn atomic(
    operation: Operation,
    kind: Kind,
    pointer: *mut u8,
    operand: u64,
    _: Level,
    _: Ordering,
) -> u64 {
    const ORDER: Ordering = Ordering::SeqCst;
    let update = |found| updated(found, operation, kind, operand);
    if matches!(kind, Kind::Integer32 | Kind::Float32) {
        // SAFETY: the caller's promise.
        let atomic = unsafe { AtomicU32::from_ptr(pointer.cast()) };
        let update = |found: u32| update(found.into()).map(|new| new as u32);
        atomic.fetch_update(ORDER, ORDER, update).unwrap_or_else(|found| found).into()
    } else {
        // SAFETY: the caller's promise.
        let atomic = unsafe { AtomicU64::from_ptr(pointer.cast()) };
        atomic.fetch_update(ORDER, ORDER, update).unwrap_or_else(|found| found)
    }
}

/// The bits to store, if any.
fn updated(found: u64, operation: Operation, kind: Kind, operand: u64) -> Option<u64> {
    let signed = |bits: &u64| match kind {
        Kind::Integer32 => i64::from(*bits as i32),
        _ => *bits as i64,
    };
    Some(match (operation, kind) {
        (Operation::Load, _) => return None,
        (Operation::Exchange(expected), _) if expected != found => return None,
        (Operation::Store | Operation::Swap | Operation::Exchange(_), _) => operand,
        (Operation::Add, Kind::Float32) => {
            (f32::from_bits(found as u32) + f32::from_bits(operand as u32)).to_bits().into()
        }
        (Operation::Add, Kind::Float64) => {
            (f64::from_bits(found) + f64::from_bits(operand)).to_bits()
        }
        (Operation::Add, _) => found.wrapping_add(operand),
        (Operation::Subtract, _) => found.wrapping_sub(operand),
        (Operation::And, _) => found & operand,
        (Operation::Or, _) => found | operand,
        (Operation::Xor, _) => found ^ operand,
        (Operation::SignedMin, _) => std::cmp::min_by_key(found, operand, signed),
        (Operation::SignedMax, _) => std::cmp::max_by_key(found, operand, signed),
        (Operation::UnsignedMin, _) => found.min(operand),
        (Operation::UnsignedMax, _) => found.max(operand),
    })
}

pub fn fence(_: Level, order: Ordering) {
    std::sync::atomic::fence(order);
}

pub fn print(text: fmt::Arguments) {
    std::print!("{text}");
}
