//! The CPU's stand-ins for the operations behind rings and sums. They follow the GPUs that have no copy engine.

use std::panic::Location;

use half::{bf16, f16};

use super::block::Wait;
use super::machine::{shared_memory, wait_for_others};
use super::run::{demand, with_current};
use crate::ring::{Control, PIECE, offset_in_stage};
use crate::sums::MOST;
use crate::sums::factors::{Layout, Order};
use crate::sums::product::{Factors, Form, Shape};
use crate::warp;

pub fn describe_ring(_: usize, _: usize) {
    demand(|demands| demands.has_ring = true);
}

pub fn describe_tile(_: u32, _: usize, _: usize) {}

pub fn describe_warpgroups(count: usize) {
    demand(|demands| demands.warpgroups.push(count));
}

pub fn ring_memory(parameter: u32, _offset: usize, bytes: usize) -> *mut u8 {
    shared_memory(parameter, bytes, align_of::<Control>())
}

pub fn has_copy_engine() -> bool {
    false
}

pub fn order_before_engine() {}

pub unsafe fn expect_bytes(_: *mut u64, _: u32) {
    unreachable!("the CPU has no copy engine")
}

pub unsafe fn start_engine(_: *mut u8, _: *const u8, _: (i32, i32), _: *mut u64) {
    unreachable!("the CPU has no copy engine")
}

pub unsafe fn init_barrier(barrier: *mut u64, arrivals: u32) {
    with_current(|current| current.block.init_laps(barrier.addr(), arrivals));
}

pub unsafe fn arrive(barrier: *mut u64) {
    with_current(|current| current.block.arrive(barrier.addr()));
}

/// A piece has landed when its copy returns.
pub unsafe fn arrive_after_copies(barrier: *mut u64, _has_stored: bool) {
    // SAFETY: the caller's promise is the same.
    unsafe { arrive(barrier) }
}

pub fn wait_for_own_copies() {}

pub unsafe fn wait(barrier: *mut u64, parity: u32) {
    wait_for_others(Wait::Lap { barrier: barrier.addr(), parity });
}

/// Where threads push different tiles, Hopper takes the first thread's, and other GPUs mix them.
pub fn compare_sources(stage: *mut u8, source: [usize; 3]) {
    let is_same = with_current(|current| current.block.is_same_source(stage.addr(), source));
    assert!(is_same, "the threads of a block must all push the same tiles");
}

pub unsafe fn copy_piece(to: *mut u8, from: *const u8, reads: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if reads { to.copy_from_nonoverlapping(from, PIECE) } else { to.write_bytes(0, PIECE) }
    }
}

pub fn round_pair(is_bf16: bool, first: f32, second: f32) -> u32 {
    let round = |value| {
        if is_bf16 { bf16::from_f32(value).to_bits() } else { f16::from_f32(value).to_bits() }
    };
    u32::from(round(second)) << 16 | u32::from(round(first))
}

/// Reads the terms of one row of a left factor, or of one column of a right one.
unsafe fn terms_in_tile(tile: *const u8, layout: Layout, place: usize, terms: usize) -> Vec<u16> {
    let term_at = |term| {
        let (row, column) =
            if layout.order == Order::TermsInRows { (place, term) } else { (term, place) };
        // SAFETY: the caller's promise.
        unsafe { tile.add(offset_in_stage(layout.rows, row, 2 * column)).cast::<u16>().read() }
    };
    (0..terms).map(term_at).collect()
}

/// Gathers one of this thread's rows of a left factor from the four lanes that hold it.
fn terms_in_registers(pairs: &[u32], own_row: usize, terms: usize) -> Vec<u16> {
    let own_pairs =
        pairs[own_row / 2 * terms / 4 + own_row % 2..].iter().step_by(2).take(terms / 8);
    let of_four_lanes = |pair: &u32| {
        [0, 1, 2, 3].map(|lane| {
            warp::exchange_with_present(*pair, warp::Source::Lane, warp::lane() / 4 * 4 + lane)
        })
    };
    own_pairs.flat_map(of_four_lanes).flat_map(|pair| [pair as u16, (pair >> 16) as u16]).collect()
}

/// Whether all threads of the warpgroup are at this call with these arguments.
#[track_caller]
pub unsafe fn agree(_: *mut Control, [left, right]: [*const u8; 2], steps: u32) -> bool {
    wait_for_others(Wait::Product {
        call: Location::caller(),
        token: [left.addr(), right.addr(), steps as usize],
    }) != 0
}

/// Each product has ended when it returns.
pub unsafe fn settle(_: usize, _: &mut [f32; MOST]) {}

/// # Safety
/// The factors have this shape, and the block has its warpgroups.
pub unsafe fn multiply(shape: Shape, factors: &Factors, sums: &mut [f32; MOST]) {
    let Shape { part, terms, left, right, .. } = shape;
    let widen = |bits| {
        if shape.is_bf16 { bf16::from_bits(bits).to_f32() } else { f16::from_bits(bits).to_f32() }
    };
    let widen_all = |all: Vec<u16>| Vec::from_iter(all.into_iter().map(widen));
    let (mut rows, mut columns) = (vec![None; part.rows()], vec![None; part.width]);
    for (index, sum) in sums.iter_mut().enumerate().take(part.sums()) {
        let ((row, column), own_row) = (part.place(index), part.own_row(index));
        let row = rows[own_row].get_or_insert_with(|| match left.order {
            Order::Registers => widen_all(terms_in_registers(&factors.pairs, own_row, terms)),
            // SAFETY: the caller's promise.
            _ => widen_all(unsafe { terms_in_tile(factors.left, left, row, terms) }),
        });
        // SAFETY: as above.
        let of_right = || widen_all(unsafe { terms_in_tile(factors.right, right, column, terms) });
        let column = columns[column % part.width].get_or_insert_with(of_right);
        let earlier = if shape.form == Form::Set { 0.0 } else { *sum };
        *sum = earlier + row.iter().zip(column).map(|(a, b)| a * *b).sum::<f32>();
    }
}
