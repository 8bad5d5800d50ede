//! Kernels that panic.

use gpu_device::{Disjoint, Shared, barrier, kernel, publish, thread};

#[kernel]
pub fn gather(x: &[u32], at: usize, mut out: Disjoint<u32>) {
    out.all_mine().for_each(|(_, out)| *out = x[at]);
}

pub const GATHER_LINE: u32 = line!() - 3;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Plain,
    Formatted(f32),
    Division(u32),
    Unwrap(Option<u32>),
    Range(usize),
}

#[kernel]
pub fn provoke(fault: Fault, mut out: Disjoint<u32>) {
    let Some((i, out)) = out.mine() else { return };
    match fault {
        Fault::Plain => panic!("plain words"),
        Fault::Formatted(limit) => checked(i, limit),
        Fault::Division(divisor) => *out /= divisor,
        Fault::Unwrap(value) => *out = value.unwrap(),
        Fault::Range(end) => *out = [1, 2, 3][..end].iter().sum(),
    }
}

#[kernel]
pub fn diverge(mut tile: Shared<u32, 64>) {
    if thread::index_in_block() < 32 { publish(tile.write(1)) } else { barrier() }
}

/// A function that is not inlined has to find out which kernel it is in.
#[inline(never)]
fn checked(i: usize, limit: f32) {
    assert!(i != 40, "thread {i} is over {limit:.1}");
}

/// Each level has a frame of 1.2 KB, which must survive the levels below.
pub fn heavy(depth: u32, seed: u32) -> u32 {
    if depth == 0 {
        return seed;
    }
    let mut local = [seed; 300];
    local[(seed % 300) as usize] = depth;
    let below = heavy(depth - 1, seed.wrapping_mul(31).wrapping_add(7));
    local[(below % 300) as usize] ^ below.rotate_left(3)
}

#[kernel(local_arrays)]
pub fn recurse(depth: u32, mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.mine() {
        *out = heavy(depth, i as u32);
    }
}
