//! Block-wide operations, layouts of shared memory, and its first values.

use gpu_device::{
    BlockWide, Disjoint, PerWarp, Shared, Shared2, Swizzled, kernel, publish, thread, warp,
};

/// Whether a thread stays. Of a block of 100, all of the second warp returns, and some lanes of the others.
fn stays(i: usize, some_return: bool) -> bool {
    !some_return || (i / 32 != 1 && !i.is_multiple_of(8))
}

/// Applies the first linear function and then the second, which is associative and not commutative.
fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

/// Each thread gets a sum, a maximum, and a scan's two results.
#[kernel]
pub fn reduce_and_scan(
    some_return: bool,
    mut out: Disjoint<[u32; 4]>,
    mut sums: BlockWide<u32>,
    mut functions: BlockWide<[u32; 2]>,
) {
    let Some((i, out)) = out.mine().filter(|(i, _)| stays(*i, some_return)) else { return };
    let total = (0..3).fold(i as u32, |value, _| sums.reduce(value % 1000, |a, b| a + b));
    let (before, all) = functions.scan([3, i as u32], [1, 0], compose);
    *out = [total, sums.reduce(i as u32, u32::max), before[1], all[1]];
}

/// What `reduce_and_scan` leaves in zeros, for one block of 100 threads.
pub fn reduced_and_scanned(some_return: bool) -> Vec<[u32; 4]> {
    let threads = |end: u32| (0..end).filter(move |i| stays(*i as usize, some_return));
    let total =
        (0..2).fold(threads(100).sum::<u32>(), |sum, _| sum % 1000 * threads(100).count() as u32);
    let scan = |end| threads(end).map(|i| [3, i]).fold([1, 0], compose)[1];
    (0..100)
        .map(
            |i| {
                if stays(i as usize, some_return) {
                    [total, 99, scan(i), scan(100)]
                } else {
                    [0; 4]
                }
            },
        )
        .collect()
}

/// Each thread gets its mirror image in two matrices, and the value of the other warp's first lane.
#[kernel(block = 64)]
pub fn layouts(
    mut out: Disjoint<[usize; 3]>,
    mut padded: Shared2<usize, 8, 8>,
    mut swizzled: Shared2<usize, 16, 8, Swizzled>,
    mut of_warps: Shared<usize, 2, PerWarp>,
) {
    let i = thread::index();
    let own = swizzled.places::<2>().map(|(row, column)| 100 * row + column);
    publish((
        padded.fill(|row, column| 10 * row + column),
        swizzled.write(own),
        of_warps.write(i + 5),
    ));
    if let Some((_, out)) = out.mine() {
        *out = [
            padded.get(i % 8, i / 8),
            swizzled.get(8 + i % 8, i / 8),
            of_warps.get(1 - warp::index()),
        ];
    }
}

/// What `layouts` gives a thread.
pub fn laid_out(i: usize) -> [usize; 3] {
    [i % 8 * 10 + i / 8, (8 + i % 8) * 100 + i / 8, 5 + 32 * (1 - i / 32)]
}

/// A default that leftovers in shared memory are unlikely to match.
#[derive(Clone, Copy)]
pub struct Seven(u32);

impl Default for Seven {
    fn default() -> Self {
        Self(7)
    }
}

/// Each thread that stays reads an element that nobody wrote, and so gets 7. `WAY` says why nobody did.
#[kernel(block = 64)]
pub fn unwritten<const WAY: usize>(
    limit: usize,
    mut out: Disjoint<u32>,
    mut tile: Shared<Seven, 64>,
    mut long: Shared<Seven, 128>,
) {
    let (i, out) = out.mine().unwrap();
    let early = if WAY == 0 { tile.get(63 - i) } else { Seven(0) };
    if WAY == 1 && i >= limit {
        return;
    }
    // All threads take the same branch here.
    if WAY == 2 && limit > 0 {
        publish(long.write(Seven(1)));
    } else {
        publish((tile.write(Seven(1)), long.write(Seven(1))));
    }
    *out = [early, tile.get(63), tile.get(63), long.get(127)][WAY].0;
}
