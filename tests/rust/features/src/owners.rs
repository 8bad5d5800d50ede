//! Every owner at once, and the outputs that have none.

use gpu_device::atomic::Atomic;
use gpu_device::atomic::Ordering::Relaxed;
use gpu_device::{Append, Chunks, Disjoint, Disjoint2, Patches, PerBlock, RowPerBlock, RowPerWarp};
use gpu_device::{Scatter, Tiles, Vector, bf16, kernel, thread};

/// How many outputs `visit` has.
pub const OUTPUTS: usize = 11;

/// The element with index `i` of each output holds `i + 1`. Each owner adds one to `counts[i][output]`.
#[kernel]
#[expect(clippy::too_many_arguments)]
pub fn visit(
    counts: &[Atomic<u32>],
    mut each: Disjoint<u32>,
    mut chunks: Disjoint<u32, Chunks<3>>,
    mut blocks: Disjoint<u32, PerBlock>,
    mut places: Disjoint2<u32>,
    mut by_warp: Disjoint2<u32, RowPerWarp>,
    mut by_block: Disjoint2<u32, RowPerBlock>,
    mut chunks_by_warp: Disjoint2<u32, RowPerWarp<Chunks<3>>>,
    mut chunks_by_block: Disjoint2<u32, RowPerBlock<Chunks<2>>>,
    mut single: Disjoint2<u32, Tiles<3, 5>>,
    mut odd: Disjoint2<u32, Tiles<6, 10, Patches<2, 5>>>,
    mut wide: Disjoint2<u32, Tiles<4, 8, Patches<2, 4>>>,
) {
    // What lies outside a matrix reads as zero.
    let count = |output: usize, element: u32| {
        element
            .checked_sub(1)
            .inspect(|index| _ = counts[*index as usize * OUTPUTS + output].fetch_add(1, Relaxed));
        element
    };
    let count_all =
        |output, elements: &[u32]| elements.iter().for_each(|element| _ = count(output, *element));
    each.all_mine().for_each(|(_, element)| _ = count(0, *element));
    chunks.all_mine().for_each(|(_, chunk)| count_all(1, chunk));
    blocks.mine().into_iter().for_each(|(_, element)| _ = count(2, *element));
    places.all_mine().for_each(|(_, element)| _ = count(3, *element));
    by_warp
        .mine()
        .into_iter()
        .flat_map(|(_, row)| row)
        .for_each(|(_, element)| _ = count(4, *element));
    by_block
        .mine()
        .into_iter()
        .flat_map(|(_, row)| row)
        .for_each(|(_, element)| _ = count(5, *element));
    chunks_by_warp
        .mine()
        .into_iter()
        .flat_map(|(_, row)| row)
        .for_each(|(_, chunk)| count_all(6, chunk));
    chunks_by_block
        .mine()
        .into_iter()
        .flat_map(|(_, row)| row)
        .for_each(|(_, chunk)| count_all(7, chunk));
    single.all_mine().for_each(|mut tile| tile.update(|_, _, [[element]]| [[count(8, element)]]));
    odd.all_mine().for_each(|mut tile| {
        tile.update(|_, _, patch| patch.map(|row| row.map(|one| count(9, one))))
    });
    wide.all_mine().for_each(|mut tile| {
        tile.update(|_, _, patch| patch.map(|row| row.map(|one| count(10, one))))
    });
}

/// Checks the counts of `visit`. Some owners repeat until they have covered their output, whatever the launch.
pub fn check(counts: &[u32], is_covered: bool, case: impl std::fmt::Debug) {
    for (at, count) in counts.iter().enumerate() {
        let least = u32::from(is_covered || [0, 1, 3, 8, 9, 10].contains(&(at % OUTPUTS)));
        assert!(
            (least..=1).contains(count),
            "element {} of output {} has {count} owners in {case:?}",
            at / OUTPUTS,
            at % OUTPUTS
        );
    }
}

/// Gives each vector the sum of its row's first vector and itself, doubled, in pairs of `bf16`.
#[kernel]
pub fn vectors(x: gpu_device::Matrix<Vector<bf16, 8>>, mut y: Disjoint2<Vector<bf16, 8>>) {
    if let Some(((row, column), y)) = y.mine() {
        *y = (x.row(row)[0] + x.row(row)[column]) * Vector::splat(bf16::from_f32(2.0));
    }
}

/// Each thread writes the grid's size, where `cover` gave a block to each tile.
#[kernel(block = 32)]
pub fn grid_of(mut tiles: Disjoint2<usize, Tiles<2, 4>>) {
    if let Some(mut tile) = tiles.mine() {
        tile.fill(|_, _| [[thread::grid_dim().x]]);
    }
}

/// Each thread writes to the other end.
#[kernel]
pub fn scatter(bytes: Scatter<u8>, pairs: Scatter<[u16; 2]>, doubles: Scatter<f64>) {
    let (i, to) = (thread::index(), thread::count() - 1 - thread::index());
    bytes.set(to, i as u8);
    pairs.set(to, [i as u16, 7]);
    doubles.set(to, i as f64);
}

/// Threads below `first` return. Each other adds its number, and then twice its multiples of ten and a hundred if it is odd.
#[kernel]
pub fn append(first: usize, mut out: Append<u32>) {
    let i = thread::index() as u32;
    if thread::index_in_block() < first {
        return;
    }
    out.push(i);
    for _ in 0..2 {
        out.push_together([10 * i, 100 * i].map(|value| (i % 2 == 1).then_some(value)));
    }
}

/// What `append` adds in two blocks of 70 threads, sorted.
pub fn appended(first: usize) -> Vec<u32> {
    let threads = (0..140).filter(|i| *i as usize % 70 >= first);
    let mut all = Vec::from_iter(threads.flat_map(|i| {
        [i, 10 * i, 10 * i, 100 * i, 100 * i].into_iter().take(1 + 4 * (i as usize % 2))
    }));
    all.sort_unstable();
    all
}
