//! The shape of a launch on the CPU, which may follow from the kernel and its outputs.

use crate::owner::Unit;
use crate::sums::GROUP_THREADS;
use crate::thread::Dim;
use crate::warp;

const DEFAULT_THREADS: usize = 256;
const MOST_BLOCKS_ALONG_Y: usize = (1 << 16) - 1;

/// The shape of a launch, as in `gpu_runtime::Launch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    extent: Extent,
    shared_memory: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extent {
    Grid(Dim, Option<Dim>),
    Len(usize),
    Cover,
}

impl Launch {
    /// A grid of `grid` blocks, each of `block` threads. Each is a number, a tuple or an array.
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        Self { extent: Extent::Grid(grid.into(), Some(block.into())), shared_memory: 0 }
    }

    /// A grid of so many blocks, for a kernel that fixes their shape.
    pub fn grid(grid: impl Into<Dim>) -> Self {
        Self { extent: Extent::Grid(grid.into(), None), shared_memory: 0 }
    }

    /// At least `len` threads in one dimension, in blocks of 256 unless the kernel asks otherwise.
    ///
    /// # Panics
    /// If it is negative.
    #[track_caller]
    pub fn for_len(len: impl TryInto<usize>) -> Self {
        Self { extent: Extent::Len(size(len)), shared_memory: 0 }
    }

    /// The smallest launch in which each element of the kernel's outputs has an owner.
    pub fn cover() -> Self {
        Self { extent: Extent::Cover, shared_memory: 0 }
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    #[track_caller]
    pub fn shared_memory(self, bytes: impl TryInto<usize>) -> Self {
        Self { shared_memory: size(bytes), ..self }
    }

    /// The launch of one thread that finds out what the kernel demands.
    pub(super) fn for_probe(self) -> Shape {
        Shape { grid: 1.into(), block: 1.into(), shared_memory: self.shared_memory }
    }

    /// # Panics
    /// If a GPU would refuse the launch.
    #[track_caller]
    pub(super) fn shape(self, demands: &Demands) -> Shape {
        let most = demands.max_threads.unwrap_or(1024);
        let (grid, block) = match self.extent {
            Extent::Grid(grid, block) => (
                grid,
                block.or(demands.block).expect("the kernel fixes no block. Use `Launch::new`"),
            ),
            Extent::Len(len) => {
                let block = demands.block.unwrap_or(most.min(DEFAULT_THREADS).into());
                (len.div_ceil(block.x.max(1)).into(), block)
            }
            Extent::Cover => demands.cover(most.min(DEFAULT_THREADS)),
        };
        demands.check(block);
        let threads = block.x.saturating_mul(block.y).saturating_mul(block.z);
        assert!(
            (1..=1024).contains(&threads) && block.z <= 64,
            "a block has 1 to 1,024 threads and at most 64 along z, so it cannot be {block:?}"
        );
        assert!(
            grid.x < 1 << 31 && grid.y < 1 << 16 && grid.z < 1 << 16,
            "a grid has under 2³¹ blocks along x and 2¹⁶ along y and z, so it cannot be {grid:?}"
        );
        Shape { grid, block, shared_memory: self.shared_memory }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub grid: Dim,
    pub block: Dim,
    pub shared_memory: usize,
}

/// What a kernel and its arguments ask of a launch.
#[derive(Default)]
pub(super) struct Demands {
    pub block: Option<Dim>,
    pub max_threads: Option<usize>,
    /// For each output, its unit and how many parts it has down and across.
    pub outputs: Vec<(Unit, usize, usize)>,
    pub has_ring: bool,
    /// For each output that is shared among warpgroups, how many those are.
    pub warpgroups: Vec<usize>,
}

impl Demands {
    #[track_caller]
    pub fn check(&self, block: Dim) {
        if let Some(fixed) = self.block {
            assert!(block == fixed, "the kernel is for blocks of {fixed:?}, not {block:?}");
        }
        if let Some(most) = self.max_threads {
            assert!(block.volume() <= most, "the kernel is for blocks of up to {most} threads");
        }
        let fixed = self.block.map(Dim::volume);
        let has_whole_warps = fixed.is_some_and(|threads| threads.is_multiple_of(warp::SIZE));
        assert!(
            !self.has_ring || has_whole_warps,
            "a kernel with a ring needs a `block` of whole warps"
        );
        for threads in self.warpgroups.iter().map(|count| count * GROUP_THREADS) {
            assert!(fixed == Some(threads), "the kernel's warpgroups need `block = {threads}`");
        }
    }

    /// Gives the grid and the block. gpu-runtime has this function's twin.
    #[track_caller]
    fn cover(&self, most_threads: usize) -> (Dim, Dim) {
        assert!(
            !self.outputs.is_empty(),
            "the kernel has no `Disjoint` or `Disjoint2` to cover. Use `Launch::for_len`"
        );
        let has = |unit| self.outputs.iter().any(|output| output.0 == unit);
        let (width, warps) =
            (most_threads.clamp(1, warp::SIZE), (most_threads / warp::SIZE).max(1));
        let block = self.block.unwrap_or(if has(Unit::Place) {
            (width, warps).into()
        } else {
            (width * warps).into()
        });
        let threads = block.volume().max(1);
        assert!(
            !has(Unit::WarpForRow) || threads.is_multiple_of(warp::SIZE),
            "only whole warps can cover rows"
        );
        let (mut x, mut y, mut blocks) = (0, 1, 0);
        for &(unit, down, across) in
            self.outputs.iter().filter(|(_, down, across)| down * across > 0)
        {
            match unit {
                Unit::Place => {
                    (x, y) =
                        (x.max(across.div_ceil(block.x)), y.max(down.div_ceil(block.y * block.z)))
                }
                Unit::Thread => blocks = blocks.max(across.div_ceil(threads)),
                Unit::WarpForRow => blocks = blocks.max(down.div_ceil(threads / warp::SIZE)),
                Unit::BlockForRow => blocks = blocks.max(down),
                Unit::Block | Unit::BlockForTile => blocks = blocks.max(down * across),
            }
        }
        let z = y.div_ceil(MOST_BLOCKS_ALONG_Y);
        let y = y.div_ceil(z);
        (Dim { x: x.max(blocks.div_ceil(y * z)), y, z }, block)
    }
}

#[track_caller]
fn size(number: impl TryInto<usize>) -> usize {
    number.try_into().ok().expect("a size is negative")
}

/// `i32` is for literals, which fall back to it.
macro_rules! dims {
    ($($number:ty),*) => {$(
        dims!(@ x: $number => x, 1, 1);
        dims!(@ (x, y): ($number, $number) => x, y, 1);
        dims!(@ (x, y, z): ($number, $number, $number) => x, y, z);
        dims!(@ [x]: [$number; 1] => x, 1, 1);
        dims!(@ [x, y]: [$number; 2] => x, y, 1);
        dims!(@ [x, y, z]: [$number; 3] => x, y, z);
    )*};
    (@ $pattern:tt: $ty:ty => $x:expr, $y:expr, $z:expr) => {
        impl From<$ty> for Dim {
            #[track_caller]
            fn from($pattern: $ty) -> Self {
                Self { x: size($x), y: size($y), z: size($z) }
            }
        }
    };
}

dims!(usize, u32, i32);
