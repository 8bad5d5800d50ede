//! Attempts to make a ring or a product race. Each must end in a panic or a hang, or else give the right values.

use std::sync::atomic::Ordering::Relaxed;

use gpu_device::atomic::Atomic;
use gpu_device::{
    Disjoint2, ON_GPU, Ring, Staged, Sums, Tiled, Tiles, Warpgroups, barrier, f16, kernel, thread,
    warp,
};

/// What some threads do differently.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misuse {
    Nothing,
    PopFirst,
    PushTooMany,
    OddColumn,
    OtherWarpgroups,
    FirstThreadReturns,
    LaneReturnsBeforeProduct,
    WarpReturnsBeforeProduct,
    LaneReturnsBeforeStore,
    LanesAtTwoProducts,
    LanesOnTwoTiles,
    WarpsAtTwoProducts,
    WarpsOnTwoTiles,
    WarpSkipsProduct,
    WarpSwapsRings,
    WarpPushesOtherTiles,
    WarpAtBarrier,
    StripsInUsedRing,
    LaneTakesMoreTerms,
    WarpTakesMoreTerms,
}

/// Part of the message of a panic, or of what a test makes of an outcome without one.
pub const RIGHT: &str = "no panic";
pub const HANG: &str = "hang";
const DISAGREE: &str = "the same product";

/// Each misuse with the outcomes that it may have on a GPU. The first is also the CPU's.
pub const OUTCOMES: [(Misuse, &[&str]); 20] = [
    (Misuse::Nothing, &[RIGHT]),
    (Misuse::PopFirst, &["the ring is empty"]),
    (Misuse::PushTooMany, &["the ring is full"]),
    (Misuse::OddColumn, &["a multiple of 16 bytes"]),
    (Misuse::OtherWarpgroups, &["128 threads for each warpgroup"]),
    (Misuse::FirstThreadReturns, &[HANG]),
    (Misuse::LaneReturnsBeforeProduct, &[DISAGREE]),
    (Misuse::WarpReturnsBeforeProduct, &[DISAGREE, HANG]),
    (Misuse::LaneReturnsBeforeStore, &["a lane of this warp has returned"]),
    (Misuse::LanesAtTwoProducts, &[DISAGREE]),
    (Misuse::LanesOnTwoTiles, &[DISAGREE]),
    (Misuse::WarpsAtTwoProducts, &[DISAGREE, RIGHT]),
    (Misuse::WarpsOnTwoTiles, &[DISAGREE, RIGHT]),
    (Misuse::WarpSkipsProduct, &[HANG, DISAGREE, RIGHT]),
    (Misuse::WarpSwapsRings, &[DISAGREE, RIGHT]),
    (Misuse::WarpPushesOtherTiles, &["the same tiles", RIGHT]),
    (Misuse::WarpAtBarrier, &[HANG]),
    (Misuse::StripsInUsedRing, &["the ring must be empty"]),
    (Misuse::LaneTakesMoreTerms, &[DISAGREE]),
    (Misuse::WarpTakesMoreTerms, &[DISAGREE, HANG]),
];

/// Every tile of `x` for one step holds that step's number. There are two sets of them, one below the other.
pub const STEPS: usize = 3;
const THREADS: u32 = 128;

type Queue<'a> = Ring<'a, Staged<f16, 64, 64>, 1>;
type Pairs<'a> = Ring<'a, (Staged<f16, 64, 64>, Staged<f16, 64, 64>), 3>;
type Output<'a> = Disjoint2<'a, f32, Tiles<64, 64, Warpgroups<1>>>;

/// The first block makes the attempt. On a GPU, the second panics if the first has not ended after a few tenths of a second, so that
/// nothing is left hanging.
#[kernel(block = 128)]
pub fn attempt(
    misuse: Misuse,
    x: Tiled<f16, 64, 64>,
    ended: &[Atomic<u32>],
    y: Output,
    one: Queue,
    other: Queue,
    pairs: Pairs,
) {
    if thread::block_index() == 0 {
        misbehave(misuse, &x, y, [one, other], pairs);
        ended[0].fetch_add(1, Relaxed);
    } else if ON_GPU && thread::index_in_block() == 0 {
        assert!(
            (0..1 << 20).any(|_| ended[0].load(Relaxed) == THREADS),
            "the first block seems to hang"
        );
    }
}

fn misbehave(
    misuse: Misuse,
    x: &Tiled<f16, 64, 64>,
    mut y: Output,
    [mut one, mut other]: [Queue; 2],
    mut pairs: Pairs,
) {
    let in_lane = |own| misuse == own && thread::index_in_block() == 70;
    let in_warp = |own| misuse == own && warp::index() == 2;
    match misuse {
        Misuse::PopFirst => one.pop(|_| ()),
        Misuse::PushTooMany => (0..2).for_each(|_| one.push(x.at(0, 0))),
        Misuse::OddColumn => one.push(x.at(0, 4)),
        Misuse::FirstThreadReturns if thread::index_in_block() == 0 => return,
        Misuse::StripsInUsedRing | Misuse::LaneTakesMoreTerms | Misuse::WarpTakesMoreTerms => {
            if misuse == Misuse::StripsInUsedRing {
                pairs.push((x.at(0, 0), x.at(0, 0)));
            }
            let terms =
                if in_lane(Misuse::LaneTakesMoreTerms) || in_warp(Misuse::WarpTakesMoreTerms) {
                    640
                } else {
                    64
                };
            let mut sums = Sums::zero();
            sums.add_products(&mut pairs, (x.at(0, 0), x.at(0, 0)), terms);
            return y.all_mine().for_each(|mut tile| tile.store(sums));
        }
        _ if in_warp(Misuse::WarpAtBarrier) => barrier(),
        _ => {}
    }
    let mut sums = Sums::zero();
    for step in 0..STEPS {
        let row = 64 * (step + if in_warp(Misuse::WarpPushesOtherTiles) { STEPS } else { 0 });
        one.push(x.at(row, 0));
        other.push(x.at(row, 0));
        if in_lane(Misuse::LaneReturnsBeforeProduct) || in_warp(Misuse::WarpReturnsBeforeProduct) {
            return;
        }
        if in_warp(Misuse::WarpSwapsRings) && step == 0 {
            std::mem::swap(&mut one, &mut other);
        }
        one.pop(|a| {
            other.pop(|b| {
                let own = (warp::lane() * 2, warp::index() * 16);
                assert!(
                    [a, b].iter().all(|tile| tile.get(own.0, own.1).to_f32() == step as f32),
                    "a stage was torn"
                );
                let (a, b) = if in_lane(Misuse::LanesOnTwoTiles) || in_warp(Misuse::WarpsOnTwoTiles)
                {
                    (b, a)
                } else {
                    (a, b)
                };
                if misuse == Misuse::OtherWarpgroups {
                    _ = Sums::<64, 64, Warpgroups<1, 2>>::product(a, b.transposed());
                } else if in_lane(Misuse::LanesAtTwoProducts) || in_warp(Misuse::WarpsAtTwoProducts)
                {
                    sums.add_product(a.transposed(), b);
                } else if in_warp(Misuse::WarpSkipsProduct) {
                    sums = sums.map(|_, _, sum| sum + (64 * step * step) as f32);
                } else {
                    sums.add_product(a, b);
                }
            })
        });
    }
    if let Some(mut tile) = y.mine().filter(|_| !in_lane(Misuse::LaneReturnsBeforeStore)) {
        tile.store(sums);
    }
}

/// The matrix for `attempt`.
pub fn steps() -> Vec<f16> {
    (0..2 * STEPS * 64 * 64)
        .map(|index| f16::from_f32((index / (64 * 64) % STEPS) as f32))
        .collect()
}

/// What each element of the output is, if the attempt ends without a panic.
pub const SUM: f32 = 64.0 * (1.0 + 4.0);
