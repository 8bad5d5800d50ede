//! Copies and fills of each alignment and length.

use gpu_device::{Chunks, Disjoint, kernel, ptx};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub struct Large(pub [u64; 41]);

/// Copies `len` bytes to the start of each chunk, and fills the rest.
#[kernel]
pub fn bytes(x: &[u8], len: usize, mut y: Disjoint<u8, Chunks<48>>) {
    let Some((first, y)) = y.mine() else { return };
    let (copied, rest) = y.split_at_mut(len);
    copied.copy_from_slice(&x[first..][..len]);
    rest.fill(0xab);
}

/// Copies or clears records too large for one go, and copies ones of an odd size.
#[kernel]
pub fn records(
    x: &[Large],
    mut y: Disjoint<Large>,
    small: &[[u16; 15]],
    mut copies: Disjoint<[u16; 15]>,
) {
    if let (Some((i, y)), Some((_, copy))) = (y.mine(), copies.mine()) {
        if i == 1 {
            *y = Large([0; 41])
        } else {
            *y = x[i]
        }
        *copy = small[i];
    }
}

/// Adds a constant that is part of the instruction.
#[kernel]
pub fn add_constant<const N: i32>(mut values: Disjoint<i32>) {
    let Some((_, value)) = values.mine() else { return };
    if gpu_device::nvidia_arch().is_none() {
        return *value += 2 * N;
    }
    // SAFETY: the instruction touches only its operands.
    unsafe { ptx!("add.s32 {0}, {0}, {1};", inout(r) *value, const 2 * N) };
}
