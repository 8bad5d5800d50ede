//! The operations behind rings and sums, from sm_80 on. gpu-build leaves the kernels that use them out of other targets.
//!
//! Each pointer is to shared memory, unless it is `from` or `map`.
#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "most are one instruction, and rest on the promise of their caller"
)]

use crate::ring::{Control, offset_in_stage};
use crate::sums::factors::{Layout, Order};
use crate::sums::product::{Factors, Shape};
use crate::sums::{GROUP_THREADS, MOST};
use crate::{ptx, thread, warp};

// SAFETY: gpu-build defines these with the same types. Those that are safe take any arguments.
unsafe extern "Rust" {
    #[link_name = "__gpu_describe_ring"]
    pub safe fn describe_ring(bytes: usize, stages: usize);
    #[link_name = "__gpu_describe_tile"]
    pub safe fn describe_tile(index: u32, rows: usize, panels: usize);
    #[link_name = "__gpu_describe_warpgroups"]
    pub safe fn describe_warpgroups(count: usize);
    safe fn __gpu_ring_memory() -> *mut u8;
    safe fn __gpu_is_hopper() -> u32;
    safe fn __gpu_shared_address(pointer: *const u8) -> u32;
    /// Gives a number that no other copy of the call has, after all inlining and unrolling.
    safe fn __gpu_call_site() -> u32;
    /// The arguments from `height` on are constants.
    fn __gpu_multiply(
        sums: *mut f32,
        pairs: *const u32,
        left: u32,
        right: u32,
        height: usize,
        width: usize,
        terms: usize,
        is_bf16: u32,
        form: u32,
        left_order: u32,
        left_rows: usize,
        right_order: u32,
        right_rows: usize,
    );
    fn __gpu_settle(sums: *mut f32, count: usize);
}

#[inline(always)]
pub fn ring_memory(_parameter: u32, offset: usize, _bytes: usize) -> *mut u8 {
    __gpu_ring_memory().wrapping_add(offset)
}

/// Whether the code is for sm_90a, which has TMA and wgmma.
#[inline(always)]
pub fn has_copy_engine() -> bool {
    __gpu_is_hopper() != 0
}

#[inline]
fn shared<T>(pointer: *const T) -> u32 {
    __gpu_shared_address(pointer.cast())
}

/// Makes a barrier whose laps end after so many arrivals.
#[inline]
pub unsafe fn init_barrier(barrier: *mut u64, arrivals: u32) {
    unsafe { ptx!("mbarrier.init.shared.b64 [{}], {};", in(r) shared(barrier), in(r) arrivals) }
}

#[inline]
pub unsafe fn arrive(barrier: *mut u64) {
    unsafe {
        ptx!("{{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [{}]; }}", in(r) shared(barrier))
    }
}

/// Waits until the latest lap to end has this parity.
#[inline]
pub unsafe fn wait(barrier: *mut u64, parity: u32) {
    let barrier = shared(barrier);
    unsafe {
        if has_copy_engine() {
            ptx!(
                "{{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared.b64 done, [{}], {}; @!done bra AGAIN; }}",
                in(r) barrier, in(r) parity,
            )
        } else {
            ptx!(
                "{{ .reg .pred done; AGAIN: mbarrier.test_wait.parity.shared.b64 done, [{}], {}; @!done bra AGAIN; }}",
                in(r) barrier, in(r) parity,
            )
        }
    }
}

#[inline]
pub fn compare_sources(_stage: *mut u8, _source: [usize; 3]) {}

/// Starts to copy 16 bytes, or else to write 16 zeros and read nothing.
#[inline]
pub unsafe fn copy_piece(to: *mut u8, from: *const u8, reads: bool) {
    let bytes: u32 = if reads { 16 } else { 0 };
    unsafe {
        ptx!("cp.async.cg.shared.global.L2::128B [{}], [{}], 16, {};", in(r) shared(to), in(l) from, in(r) bytes)
    }
}

/// Arrives once this thread's pieces have landed. Only an ordinary arrival also releases ordinary stores.
#[inline]
pub unsafe fn arrive_after_copies(barrier: *mut u64, has_stored: bool) {
    if has_stored {
        wait_for_own_copies();
        unsafe { arrive(barrier) }
    } else {
        unsafe { ptx!("cp.async.mbarrier.arrive.noinc.shared.b64 [{}];", in(r) shared(barrier)) }
    }
}

#[inline]
pub fn wait_for_own_copies() {
    // SAFETY: it only waits.
    unsafe { ptx!("cp.async.wait_all;") }
}

/// Puts this thread's earlier loads and stores of shared memory before the copy engine's later ones. A barrier alone does not.
#[inline]
pub fn order_before_engine() {
    if has_copy_engine() {
        // SAFETY: it only waits.
        unsafe { ptx!("fence.proxy.async.shared::cta;") }
    }
}

/// Arrives, and makes the lap last until the copy engine has delivered so many bytes.
#[inline]
pub unsafe fn expect_bytes(barrier: *mut u64, bytes: u32) {
    unsafe {
        ptx!("mbarrier.arrive.expect_tx.shared.b64 _, [{}], {};", in(r) shared(barrier), in(r) bytes)
    }
}

/// Starts the copy engine on the tile or the panel at this row and column of the map's matrix.
#[inline]
pub unsafe fn start_engine(
    to: *mut u8,
    map: *const u8,
    (row, column): (i32, i32),
    barrier: *mut u64,
) {
    unsafe {
        ptx!(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}, 0}}], [{}];",
            in(r) shared(to), in(l) map, in(r) column, in(r) row, in(r) shared(barrier),
        )
    }
}

/// Rounds two numbers to `f16` or `bf16`. The first is in the low bits.
#[inline]
pub fn round_pair(is_bf16: bool, first: f32, second: f32) -> u32 {
    let pair: u32;
    // SAFETY: the instructions touch only their operands.
    unsafe {
        if is_bf16 {
            ptx!("cvt.rn.bf16x2.f32 {}, {}, {};", out(r) pair, in(f) second, in(f) first);
        } else {
            ptx!("cvt.rn.f16x2.f32 {}, {}, {};", out(r) pair, in(f) second, in(f) first);
        }
    }
    pair
}

/// The address from which this thread's instructions read a factor. `first` is the warpgroup's first row of a left factor,
/// or its first column of a right one.
#[inline]
fn address_of(tile: *const u8, layout: Layout, first: usize, is_left: bool) -> u32 {
    // wgmma takes the start of the warpgroup's part. `ldmatrix` takes one row of four squares of 8 × 8 from each lane.
    let (square, line) = (warp::lane() / 8, warp::lane() % 8);
    let (place, term, line) = match (has_copy_engine(), is_left) {
        (true, _) => (first, 0, 0),
        (false, true) => (first + warp::index() % 4 * 16 + square % 2 * 8, square / 2 * 8, line),
        (false, false) => (first + square / 2 * 8, square % 2 * 8, line),
    };
    let (row, column) = match layout.order {
        Order::Registers => return 0,
        Order::TermsInRows => (place, term),
        Order::TermsInColumns => (term, place),
    };
    shared(tile).wrapping_add(offset_in_stage(layout.rows, row + line, 2 * column) as u32)
}

/// Whether all lanes of the warp are alive and at this call with these arguments, and on Hopper all of the warpgroup's.
///
/// # Safety
/// The block is made of whole warpgroups.
#[inline]
pub unsafe fn agree(control: *mut Control, tiles: [*const u8; 2], steps: u32) -> bool {
    // Tiles start at multiples of 1,024 bytes, in less than 256 KB. So 8 bits tell each from all others. There are fewer than 2²⁷
    // steps, and a module has far fewer than 2²¹ calls.
    let [left, right] =
        tiles.map(|tile| if tile.is_null() { 0 } else { shared(tile) >> 10 & 0xff });
    let token =
        u64::from(__gpu_call_site()) << 43 | u64::from(steps) << 16 | u64::from(left << 8 | right);
    let (lanes, posted, threads): (u32, u64, u32);
    // SAFETY: it waits for the lanes that have not returned, and gives a bit for each if their tokens are equal.
    unsafe { ptx!("match.all.sync.b64 {}, {}, -1;", out(r) lanes, in(l) token) };
    if lanes != u32::MAX || !has_copy_engine() {
        return lanes == u32::MAX;
    }
    let (group, place) =
        (thread::index_in_block() / GROUP_THREADS, thread::index_in_block() % GROUP_THREADS);
    // SAFETY: the warp is whole, and only its group uses this barrier and this token. Unlike `bar`, `barrier` lets the warps be at
    // different calls. The second wait counts the threads that have the first thread's token, and keeps it until all have read it.
    unsafe {
        let (slot, barrier) =
            (shared((&raw const (*control).tokens).cast::<u64>().add(group)), group as u32 + 1);
        // ptxas drops this instruction, but reunites the lanes for it. Lanes that are apart would wait at a second copy of each
        // barrier, which compute-sanitizer reports as divergence.
        ptx!("{{ .reg .b32 unused; movmatrix.sync.aligned.m8n8.trans.b16 unused, {}; }}", in(r) barrier);
        ptx!(
            "{{ .reg .pred first; setp.eq.u32 first, {1}, 0; @first st.shared.u64 [{2}], {3}; }}",
            "barrier.sync {4}, 128;",
            "ld.shared.u64 {0}, [{2}];",
            out(l) posted, in(r) place as u32, in(r) slot, in(l) token, in(r) barrier,
        );
        ptx!(
            "{{ .reg .pred same; setp.eq.u64 same, {1}, {2}; barrier.red.popc.u32 {0}, {3}, 128, same; }}",
            out(r) threads, in(l) posted, in(l) token, in(r) barrier,
        );
    }
    threads == GROUP_THREADS as u32
}

/// # Safety
/// The factors have this shape, which is a constant, and the threads agree.
#[inline(always)]
pub unsafe fn multiply(shape: Shape, factors: &Factors, sums: &mut [f32; MOST]) {
    let (top, left) = shape.part.origin();
    unsafe {
        __gpu_multiply(
            sums.as_mut_ptr(),
            factors.pairs.as_ptr(),
            address_of(factors.left, shape.left, top, true),
            address_of(factors.right, shape.right, left, false),
            shape.part.height,
            shape.part.width,
            shape.terms,
            shape.is_bf16 as u32,
            shape.form as u32,
            shape.left.order as u32,
            shape.left.rows,
            shape.right.order as u32,
            shape.right.rows,
        )
    }
}

/// Waits for the products that are under way on so many sums.
///
/// # Safety
/// The count is a constant, the threads agree, and the code is for Hopper.
#[inline(always)]
pub unsafe fn settle(count: usize, sums: &mut [f32; MOST]) {
    unsafe { __gpu_settle(sums.as_mut_ptr(), count) }
}
