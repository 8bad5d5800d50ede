//! The ways to share memory out among threads. Each is the last type argument of a parameter.

use std::marker::PhantomData;

use crate::sums::Part;
use crate::{thread, warp};

/// Element `i` belongs to thread `i`: of the launch for a buffer, and of the block for shared memory. If there
/// are more elements than threads, the numbering starts again. [`Disjoint2`](crate::Disjoint2) does the same along each side.
pub enum PerThread {}

/// Element `i` of shared memory belongs to the first lane of the warp with [`warp::index`] `i`. If there are more
/// elements than warps, the numbering starts again.
pub enum PerWarp {}

/// Element `i` belongs to the first thread of the block with [`thread::block_index`] `i`.
pub enum PerBlock {}

/// As [`PerThread`], for runs of `N` elements. The last run may be short.
pub enum Chunks<const N: usize> {}

/// Row `i` belongs to the `i`-th warp of the launch, whose lanes take its columns in turn, or its [`Chunks`]. If the
/// block's last warp lacks some lanes, their columns belong to no thread.
pub struct RowPerWarp<Share = PerThread>(PhantomData<Share>);

/// Row `i` belongs to the block with [`thread::block_index`] `i`, whose threads take its columns in turn, or its
/// [`Chunks`].
pub struct RowPerBlock<Share = PerThread>(PhantomData<Share>);

/// The matrix is cut into tiles of this size, which `Share` numbers. Tile `i` belongs to the block with
/// [`thread::block_index`] `i`. If there are more tiles than blocks, the numbering starts again.
pub struct Tiles<const ROWS: usize, const COLUMNS: usize, Share = Patches<1, 1>>(
    PhantomData<Share>,
);

/// A tile is cut into patches of this size. Tiles and patches are numbered row by row. Patch `i` belongs to the thread with
/// [`thread::index_in_block`] `i`. If there are more patches than threads, the numbering starts again.
pub enum Patches<const ROWS: usize, const COLUMNS: usize> {}

/// A tile is cut into `DOWN` × `ACROSS` equal parts, each for a *warpgroup* of 128 threads, which hold its
/// [`Sums`](crate::Sums). A part has a multiple of 64 rows and of 32 columns, and at most 192 sums for each thread.
///
/// The kernel needs sm_80 or later, and a `block` of exactly those threads. The tiles are numbered so that blocks which
/// run together share rows and columns, and so find their factors in the cache.
pub enum Warpgroups<const DOWN: usize, const ACROSS: usize = 1> {}

/// What a launch needs one of for each part of an output. gpu-build knows these numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// A thread for each run of a buffer.
    Thread = 0,
    /// A block for each run of a buffer.
    Block = 1,
    /// A thread for each element of a matrix, with the launch laid over it.
    Place = 2,
    WarpForRow = 3,
    BlockForRow = 4,
    BlockForTile = 5,
}

/// An owner for a [`Disjoint`](crate::Disjoint): [`PerThread`], [`PerBlock`] or [`Chunks`].
pub trait BufferOwner: sealed::Cover {}

/// An owner for a [`Disjoint2`](crate::Disjoint2): [`PerThread`], [`RowPerWarp`], [`RowPerBlock`] or [`Tiles`].
pub trait MatrixOwner: sealed::Cover {}

/// An owner for [`Shared`](crate::Shared) memory: [`PerThread`] or [`PerWarp`].
pub trait SharedOwner: sealed::InBlock {}

/// A way to share one of [`Tiles`] among a block's threads: [`Patches`] or [`Warpgroups`].
pub trait TileShare: sealed::InTile {}

pub(crate) mod sealed {
    pub trait Cover {
        const UNIT: super::Unit;
        /// The rows and the columns of one part.
        const PART: (usize, usize) = (1, 1);
        /// How many warpgroups a block must have.
        const WARPGROUPS: Option<usize> = None;
    }

    pub trait InTile {
        /// The rows and the columns of a patch, or else the warpgroups down and across.
        const SIDES: (usize, usize);
        const IS_IN_WARPGROUPS: bool;
    }

    pub trait InBlock {
        /// This thread's number among the owners, if it is one. No two threads have the same.
        fn number() -> Option<usize>;
        /// How many owners the block has.
        fn count() -> usize;
    }
}

impl BufferOwner for PerThread {}
impl MatrixOwner for PerThread {}
impl sealed::Cover for PerThread {
    const UNIT: Unit = Unit::Thread;
}

impl BufferOwner for PerBlock {}
impl sealed::Cover for PerBlock {
    const UNIT: Unit = Unit::Block;
}

impl<const N: usize> BufferOwner for Chunks<N> {}
impl<const N: usize> sealed::Cover for Chunks<N> {
    const UNIT: Unit = Unit::Thread;
    const PART: (usize, usize) = {
        assert!(N > 0, "a chunk has at least one element");
        (1, N)
    };
}

impl<Share> MatrixOwner for RowPerWarp<Share> {}
impl<Share> sealed::Cover for RowPerWarp<Share> {
    const UNIT: Unit = Unit::WarpForRow;
}

impl<Share> MatrixOwner for RowPerBlock<Share> {}
impl<Share> sealed::Cover for RowPerBlock<Share> {
    const UNIT: Unit = Unit::BlockForRow;
}

impl<const H: usize, const W: usize> TileShare for Patches<H, W> {}
impl<const H: usize, const W: usize> sealed::InTile for Patches<H, W> {
    const SIDES: (usize, usize) = (H, W);
    const IS_IN_WARPGROUPS: bool = false;
}

impl<const DOWN: usize, const ACROSS: usize> TileShare for Warpgroups<DOWN, ACROSS> {}
impl<const DOWN: usize, const ACROSS: usize> sealed::InTile for Warpgroups<DOWN, ACROSS> {
    const SIDES: (usize, usize) = (DOWN, ACROSS);
    const IS_IN_WARPGROUPS: bool = true;
}

impl<const R: usize, const C: usize, Share: TileShare> MatrixOwner for Tiles<R, C, Share> {}
impl<const R: usize, const C: usize, Share: TileShare> sealed::Cover for Tiles<R, C, Share> {
    const UNIT: Unit = Unit::BlockForTile;
    const PART: (usize, usize) = {
        let (down, across) = Share::SIDES;
        assert!(R > 0 && C > 0 && R < 1 << 31 && C < 1 << 31, "a tile's sides are from 1 to 2³¹");
        if Share::IS_IN_WARPGROUPS {
            Part::of(R, C, down, across);
        }
        assert!(
            R.is_multiple_of(down) && C.is_multiple_of(across),
            "a tile is made of whole patches"
        );
        (R, C)
    };
    const WARPGROUPS: Option<usize> =
        if Share::IS_IN_WARPGROUPS { Some(Share::SIDES.0 * Share::SIDES.1) } else { None };
}

/// The unit of an owner in a matrix.
pub(crate) const fn unit_in_matrix<Owner: MatrixOwner>() -> Unit {
    if matches!(Owner::UNIT, Unit::Thread) { Unit::Place } else { Owner::UNIT }
}

impl SharedOwner for PerThread {}
impl sealed::InBlock for PerThread {
    #[inline]
    fn number() -> Option<usize> {
        Some(thread::index_in_block())
    }

    #[inline]
    fn count() -> usize {
        thread::count_in_block()
    }
}

impl SharedOwner for PerWarp {}
impl sealed::InBlock for PerWarp {
    #[inline]
    fn number() -> Option<usize> {
        (warp::lane() == 0).then(warp::index)
    }

    #[inline]
    fn count() -> usize {
        thread::count_in_block().div_ceil(warp::SIZE)
    }
}

/// Visits the indices below `len` that this thread owns in its block, as for [`PerThread`].
///
/// Where the block's size is fixed, so is the number of rounds, and the loop is unrolled.
#[inline]
pub(crate) fn for_own_indices(len: usize, mut visit: impl FnMut(usize)) {
    for first in crate::unrolled(thread::strided(0, thread::count_in_block(), len)) {
        if first + thread::index_in_block() < len {
            visit(first + thread::index_in_block());
        }
    }
}
