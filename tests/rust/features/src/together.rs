//! Threads that work together, in a block and in a warp.

use gpu_device::{Disjoint, Shared, barrier, kernel, publish, thread, warp};

/// Reverses each block's share, through shared memory that the launch gives.
#[kernel]
pub fn reverse(mut values: Disjoint<u64>, mut tile: Shared<u64>) {
    let Some((_, value)) = values.mine() else { return };
    publish(tile.write(*value));
    *value = tile.get(tile.len() - 1 - thread::index_in_block());
}

/// Any block fills all of a table, which has zeros until then.
#[kernel]
pub fn squares(mut out: Disjoint<usize>, mut table: Shared<usize, 100>) {
    let before: usize = (0..table.len()).map(|i| table.get(i)).sum();
    publish(table.fill(|i| i * i));
    out.all_mine().for_each(|(i, out)| *out = before + table.get(i % 100));
}

/// An inclusive scan of each block, with a `publish` in a loop.
#[kernel(block = 64)]
pub fn scan(mut values: Disjoint<u32>, mut tile: Shared<u32, 64>) {
    let i = thread::index_in_block();
    let mut total = values.mine().map_or(0, |(_, value)| *value);
    for step in [1, 2, 4, 8, 16, 32] {
        publish(tile.write(total));
        total += i.checked_sub(step).map_or(0, |earlier| tile.get(earlier));
    }
    if let Some((_, value)) = values.mine() {
        *value = total;
    }
}

/// The same test before and after a barrier tempts an optimiser to copy it into both branches. The
/// second is in a closure that `core` calls.
#[kernel(block = 64)]
pub fn between_branches(mut out: Disjoint<u32>) {
    let Some((i, out)) = out.mine() else { return };
    let is_odd = i % 2 == 1;
    if is_odd {
        *out += 1;
    }
    barrier();
    if is_odd {
        *out *= 3;
    }
    let before = if is_odd { Some(*out) } else { None };
    *out = [before].map(|value| {
        barrier();
        value.map_or(7, |value| value + 1)
    })[0];
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lanes {
    pub fifth: u64,
    pub below: i16,
    pub above: f64,
    pub flipped: [u8; 2],
    pub total: usize,
    pub thirds: u32,
    pub any_and_all: (bool, bool),
}

impl Lanes {
    /// What `lanes` should give a thread.
    pub fn of_thread(i: usize) -> Self {
        let first = i / 32 * 32;
        Self {
            fifth: (first as u64 + 5) * 0x1_0000_0001,
            below: -(if i % 32 < 3 { i } else { i - 3 } as i16),
            above: if i % 32 < 30 { i + 2 } else { i } as f64,
            flipped: [i as u8 ^ 1, 9],
            total: (first..first + 32).sum(),
            thirds: 0x4924_9249,
            any_and_all: (first == 32, first == 0),
        }
    }
}

#[kernel(max_threads = 64)]
pub fn lanes(mut out: Disjoint<Lanes>) {
    let i = thread::index();
    let lanes = Lanes {
        fifth: warp::shuffle(i as u64 * 0x1_0000_0001, 5),
        below: warp::shuffle_up(-(i as i16), 3),
        above: warp::shuffle_down(i as f64, 2),
        flipped: warp::shuffle_xor([i as u8, 9], 1),
        total: warp::reduce(i, |a, b| a + b),
        thirds: warp::ballot(warp::lane().is_multiple_of(3)),
        any_and_all: (warp::any(i == 40), warp::all(i < 40)),
    };
    if let Some((_, out)) = out.mine() {
        *out = lanes;
    }
}

/// The lanes without an element return first. Each other gets the maximum, the minimum, and the value
/// of the lane above it.
#[kernel]
pub fn after_returns(x: &[i32], mut out: Disjoint<[i32; 3]>) {
    let Some((i, out)) = out.mine() else { return };
    *out =
        [warp::reduce(x[i], i32::max), warp::reduce(-x[i], i32::min), warp::shuffle_down(x[i], 1)];
}

/// What `after_returns` should give for `x` from -4 to -1.
pub const AFTER_RETURNS: [[i32; 3]; 4] = [[-1, 1, -3], [-1, 1, -2], [-1, 1, -1], [-1, 1, -1]];
