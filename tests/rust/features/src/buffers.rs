//! Each way to share a buffer out.

use gpu_device::{Chunks, Disjoint, Disjoint2, PerBlock, RowPerBlock, RowPerWarp};
use gpu_device::{kernel, thread, vector};

/// Each thread adds its index and one to its first element, so a second owner would show.
#[kernel]
pub fn first(mut out: Disjoint<usize>) {
    if let Some((i, out)) = out.mine() {
        *out += i + 1;
    }
}

#[kernel]
pub fn all(mut out: Disjoint<usize>) {
    out.all_mine().for_each(|(i, out)| *out += i + 1);
}

#[kernel]
pub fn all_of_matrix(mut out: Disjoint2<usize>) {
    let columns = out.columns();
    out.all_mine().for_each(|((row, column), out)| *out += row * columns + column + 1);
}

/// Each element gets its row and its column, and counts its owners.
#[kernel]
pub fn rows(
    mut by_warp: Disjoint2<[usize; 3], RowPerWarp>,
    mut by_block: Disjoint2<[usize; 3], RowPerBlock>,
) {
    if let Some((row, mine)) = by_warp.mine() {
        mine.for_each(|(column, out)| *out = [row, column, out[2] + 1]);
    }
    if let Some((row, mine)) = by_block.mine() {
        mine.for_each(|(column, out)| *out = [row, column, out[2] + 1]);
    }
}

#[kernel]
pub fn blocks(mut out: Disjoint<[usize; 3], PerBlock>) {
    let thread::Dim { x, y, z } = thread::block_idx();
    if let Some((_, out)) = out.mine() {
        *out = [x, y, z];
    }
}

#[kernel]
pub fn double(x: &[f32], mut y: Disjoint<f32, Chunks<4>>) {
    match y.mine() {
        Some((first, y)) if y.len() == 4 => {
            vector::store(y, 0, vector::load::<_, 4>(x, first).map(|x| 2.0 * x))
        }
        Some((first, y)) => y.iter_mut().zip(&x[first..]).for_each(|(y, x)| *y = 2.0 * x),
        None => {}
    }
}

/// Gives the lengths, of buffers that may be empty or have elements of no size.
#[kernel]
pub fn lengths(_nothing: (), x: &[u64], units: &[()], mut out: Disjoint<(usize, usize)>) {
    if let Some((_, out)) = out.mine() {
        *out = (x.iter().filter(|x| **x < u64::MAX).count(), units.len());
    }
}

/// # Safety
/// Both have an element for each thread.
#[kernel]
pub unsafe fn reverse(from: *const u32, to: *mut u32) {
    let i = thread::index();
    // SAFETY: the caller's promise, and each thread writes another element.
    unsafe { to.add(thread::count() - 1 - i).write(from.add(i).read()) };
}
