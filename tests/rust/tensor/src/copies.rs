//! Rings without products.

use std::sync::atomic::Ordering::Relaxed;

use gpu_device::atomic::Atomic;
use gpu_device::{Bits, Disjoint2, Ring, Staged, Tiled, Tiles, kernel, thread};

/// The rows of `window`'s tile. Its block does not divide them.
pub const ROWS: usize = 16;

/// The size of a matrix, and where a window on it starts: inside, over each edge, and outside.
pub const WINDOWS: [((usize, usize), (usize, usize)); 9] = [
    ((40, 300), (3, 16)),
    ((40, 300), (30, 16)),
    ((40, 301), (0, 288)),
    ((5, 3), (0, 0)),
    ((40, 300), (40, 0)),
    ((40, 300), (0, 304)),
    ((40, 300), (1 << 32, 1 << 32)),
    ((40, 300), (usize::MAX, usize::MAX - 15)),
    ((0, 16), (0, 0)),
];

/// Copies the tile at a place of `x`.
#[kernel(block = 96)]
pub fn window<T: Bits, const COLUMNS: usize>(
    x: Tiled<T, ROWS, COLUMNS>,
    place: (usize, usize),
    mut y: Disjoint2<T, Tiles<ROWS, COLUMNS>>,
    mut ring: Ring<Staged<T, ROWS, COLUMNS>, 1>,
) {
    let Some(mut tile) = y.mine() else { return };
    ring.push(x.at(place.0, place.1));
    ring.pop(|x| tile.fill(|row, column| [[x.get(row, column)]]));
}

/// The value that the tests give each element. None is zero.
pub fn value_at(row: usize, column: usize) -> u8 {
    ((row * 31 + column) % 251 + 1) as u8
}

/// What `window` gives.
pub fn expected_window(
    (rows, columns): (usize, usize),
    (top, left): (usize, usize),
    width: usize,
) -> Vec<u8> {
    let element = |index| (top.saturating_add(index / width), left.saturating_add(index % width));
    let value =
        |(row, column)| if row < rows && column < columns { value_at(row, column) } else { 0 };
    (0..ROWS * width).map(element).map(value).collect()
}

/// How many tiles `out_of_step` goes through. Each holds its own number.
pub const LAPS: usize = 24;

/// Each thread runs ahead by its own number of stages, and dawdles at random, with a stage in hand and without. It counts the
/// stages that were torn, and those that were whole. Every other block instead forgets a ring whose copies are under way.
#[kernel(block = 96)]
pub fn out_of_step(
    seed: u32,
    x: Tiled<u32, 8, 64>,
    counts: &[Atomic<u32>],
    mut ring: Ring<Staged<u32, 8, 64>, 3>,
) {
    if thread::block_index() % 2 == 1 {
        (1..4).for_each(|lap| ring.push(x.at(8 * (LAPS - lap), 0)));
        #[expect(
            clippy::forget_non_drop,
            reason = "the test must still hold if a ring gains a `drop`"
        )]
        return std::mem::forget(ring);
    }
    let mut state = seed ^ thread::index() as u32;
    let mut random = |below: u32| {
        state = state.wrapping_mul(0x2c1b_3c6d).wrapping_add(0x9e37_79b9);
        (state >> 16) % below
    };
    let dawdle =
        |rounds: u32| (0..rounds.saturating_sub(300)).for_each(|_| _ = counts[0].load(Relaxed));
    let mut pushed = 0;
    for lap in 0..LAPS {
        while pushed < LAPS.min(lap + 1 + random(3) as usize) {
            dawdle(random(310));
            ring.push(x.at(8 * pushed, 0));
            pushed += 1;
        }
        ring.pop(|tile| {
            dawdle(random(310));
            let is_whole = (0..8).all(|row| tile.get(row, random(64) as usize) == lap as u32);
            counts[usize::from(is_whole)].fetch_add(1, Relaxed);
        });
    }
}
