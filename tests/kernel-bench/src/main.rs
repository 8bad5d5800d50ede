//! Prints the tables of docs/performance.md on kernels in Rust. It needs a GPU, and cuBLAS on the library path.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each launches a twin, with the true sizes of its buffers"
)]

mod cublas;
mod race;

use fast_kernels::Real;
use gpu_runtime::cudarc::driver::CudaSlice;
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::{Error, Launch, upload};
use kernels::{fast, plain, twins};
use race::{BYTES, Race, Stream};

mod kernels {
    gpu_runtime::include_kernels!();
}

const LEN: usize = BYTES / 4;
/// The side of a square matrix of `LEN` elements.
const SIDE: usize = 8192;
const COLUMNS: usize = 2048;
const PRODUCT_SIDE: usize = 4096;
const BINS: usize = 1024;

/// The inputs, which are random numbers: from 0 to 1, and integers of 16 bits.
struct Bench {
    stream: Stream,
    values: Vec<f32>,
    x: CudaSlice<f32>,
    integers: CudaSlice<u32>,
    /// As many blocks as the GPU holds at once, since each one ends with an atomic for every bin.
    for_histogram: Launch,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = gpu_runtime::context(0)?.default_stream();
    let mut random = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..LEN).map(|_| random.f32()));
    let integers = upload(&stream, &Vec::from_iter((0..LEN).map(|_| random.u32(..1 << 16))))?;
    let blocks = twins::ordinary::histogram::KERNEL
        .occupancy(&stream, 256, 4 * BINS as u32)?
        .resident_blocks;
    let for_histogram = Launch::new(blocks, 256).shared_memory(4 * BINS as u32);
    let bench = Bench { for_histogram, x: upload(&stream, &values)?, stream, values, integers };
    let table = |title| {
        println!(
            "\n| {title} | Rust, µs | Twin, µs | Ratio | Of a copy's speed |\n|---|---|---|---|---|"
        )
    };
    println!("On {}", bench.stream.context().name()?);
    table("Safe kernel");
    bench.in_each_type()?;
    bench.fast()?;
    bench.product()?;
    table("Unedited kernel");
    bench.ordinary()?;
    table("Other kernel");
    Ok(bench.others()?)
}

/// The order in which values are appended is not fixed, so only their sums are compared.
fn sums(values: Vec<f32>) -> Vec<f64> {
    vec![values.iter().map(|value| f64::from(*value)).sum()]
}

impl Bench {
    fn race<'a>(&'a self, name: &'a str, len: usize, bytes: impl Into<Option<usize>>) -> Race<'a> {
        Race { stream: &self.stream, name, len, bytes: bytes.into() }
    }

    fn converted<T: Copy>(&self, convert: fn(f32) -> T) -> Result<CudaSlice<T>, Error> {
        upload(&self.stream, &Vec::from_iter(self.values.iter().copied().map(convert)))
    }

    fn in_each_type(&self) -> Result<(), Error> {
        let s = &self.stream;
        let (rows, columns) = ((LEN / COLUMNS) as u32, COLUMNS as i32);
        macro_rules! races {
            ($ty:ident, $layer_norm:ident) => {
                let (x, n, bytes) = (
                    self.converted(<$ty as Real>::from_f32)?,
                    16 / size_of::<$ty>(),
                    LEN * size_of::<$ty>(),
                );
                let name = |kernel| format!("{kernel}, {}", stringify!($ty));
                self.race(&name("saxpy"), LEN, 3 * bytes).run(
                    &|y| fast::flat::saxpy(s, Launch::cover(), n, 2.0, &x, y),
                    &|y| unsafe {
                        twins::wide::saxpy(s, Launch::for_len(LEN / n), 2.0, &x, y, LEN)
                    },
                )?;
                self.race(&name("Sum"), 2048, bytes).run(
                    &|sums| fast::flat::sum(s, Launch::cover(), n, &x, sums),
                    &|sums| unsafe { twins::wide::sum(s, Launch::new(2048, 256), &x, LEN, sums) },
                )?;
                self.race(&name("Softmax"), LEN, 2 * bytes).run(
                    &|y| fast::rows::softmax(s, Launch::cover(), n, (&x, COLUMNS), (y, COLUMNS)),
                    &|y| unsafe {
                        twins::wide::softmax(s, Launch::new(rows, 1024 / n as u32), &x, y, columns)
                    },
                )?;
                self.race(&name("Layer norm"), LEN, 2 * bytes).run(
                    &|y| fast::rows::layer_norm(s, Launch::cover(), n, (&x, COLUMNS), (y, COLUMNS)),
                    &|y| unsafe {
                        twins::ordinary::$layer_norm(s, Launch::new(rows, 256), &x, y, columns)
                    },
                )?;
            };
        }
        races!(f32, layer_norm_f32);
        races!(bf16, layer_norm_bf16);
        Ok(())
    }

    fn twin_stencil(&self, y: &mut CudaSlice<f32>) -> Result<(), Error> {
        let launch = Launch::new((SIDE as u32 / 32, SIDE as u32 / 8), (32, 8));
        unsafe {
            twins::ordinary::stencil(&self.stream, launch, &self.x, y, SIDE as i32, SIDE as i32)
        }
    }

    fn twin_scan(&self, y: &mut CudaSlice<u32>) -> Result<(), Error> {
        unsafe { twins::ordinary::scan(&self.stream, Launch::for_len(LEN / 4), &self.integers, y) }
    }

    fn twin_histogram(&self, counts: &mut CudaSlice<u32>) -> Result<(), Error> {
        unsafe {
            twins::ordinary::histogram(
                &self.stream,
                self.for_histogram,
                &self.x,
                LEN,
                counts,
                BINS as i32,
            )
        }
    }

    fn twin_compact(&self, out: &mut CudaSlice<f32>) -> Result<(), Error> {
        let mut count = self.stream.alloc_zeros(1)?;
        unsafe {
            twins::ordinary::compact(
                &self.stream,
                Launch::for_len(LEN / 4),
                &self.x,
                out,
                &mut count,
            )
        }
    }

    /// Races a kernel that moves records of 128 bytes, each of which `make` builds from its numbers.
    fn records<R: Copy + Default + 'static>(
        &self,
        make: fn([f32; 32]) -> R,
        numbers: fn(R) -> [f32; 32],
        launch: impl Fn(&CudaSlice<R>, &mut CudaSlice<R>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let records = upload(
            &self.stream,
            &Vec::from_iter(self.values.as_chunks().0.iter().copied().map(make)),
        )?;
        self.race("Moving records", records.len(), 2 * BYTES).run_with(
            &|y| launch(&records, y),
            &|y| unsafe {
                twins::ordinary::gather(
                    &self.stream,
                    Launch::for_len(records.len()),
                    &self.x,
                    gpu_runtime::Ptr::of(y).cast::<f32>(),
                )
            },
            |records| records.into_iter().step_by(63).flat_map(numbers).map(f64::from).collect(),
        )
    }

    fn fast(&self) -> Result<(), Error> {
        let Self { stream: s, x, integers, .. } = self;
        let (tiles, side) =
            (Launch::new((SIDE as u32 / 32, SIDE as u32 / 32), (32, 8)), SIDE as i32);
        self.race("Transpose", LEN, 2 * BYTES).run(
            &|y| fast::tiles::transpose(s, Launch::cover(), (x, SIDE), (y, SIDE)),
            &|y| unsafe { twins::ordinary::transpose(s, tiles, x, y, side, side) },
        )?;
        self.race("Block scan", LEN, 2 * BYTES)
            .run(&|y| fast::flat::scan(s, Launch::cover(), integers, y), &|y| self.twin_scan(y))?;
        self.race("Histogram", BINS, BYTES)
            .run(&|y| fast::anywhere::histogram(s, self.for_histogram, x, y), &|y| {
                self.twin_histogram(y)
            })?;
        self.race("Stencil", LEN, 2 * BYTES)
            .run(&|y| fast::tiles::stencil(s, Launch::cover(), (x, SIDE), (y, SIDE)), &|y| {
                self.twin_stencil(y)
            })?;
        self.race("Compaction", LEN, BYTES * 3 / 2).run_with(
            &|out| {
                fast::anywhere::compact(
                    s,
                    Launch::for_len(LEN / 8),
                    x,
                    (out, &mut s.alloc_zeros(1)?),
                )
            },
            &|out| self.twin_compact(out),
            sums,
        )?;
        self.records(
            fast_kernels::flat::Record,
            |record| record.0,
            |x, y| fast::flat::swap_records(s, Launch::cover(), x, y),
        )
    }

    /// Two square matrices, with numbers of either sign.
    fn factors(&self) -> Result<[CudaSlice<f32>; 2], Error> {
        let factor = |index| {
            upload(
                &self.stream,
                &Vec::from_iter(
                    self.values
                        .chunks(PRODUCT_SIDE * PRODUCT_SIDE)
                        .nth(index)
                        .into_iter()
                        .flatten()
                        .map(|value| value - 0.5),
                ),
            )
        };
        Ok([factor(0)?, factor(1)?])
    }

    fn product(&self) -> Result<(), Box<dyn std::error::Error>> {
        let ([a, b], n, cublas) =
            (self.factors()?, PRODUCT_SIDE, cublas::product(PRODUCT_SIDE as i32)?);
        self.race("Product, beside cuBLAS", n * n, None).run(
            &|c| fast::tiles::product(&self.stream, Launch::cover(), 1.0, (&a, n), (&b, n), (c, n)),
            &|c| {
                cublas(&a, &b, c);
                Ok(())
            },
        )?;
        Ok(())
    }

    fn ordinary(&self) -> Result<(), Error> {
        use plain::ordinary;
        let Self { stream: s, x, integers, .. } = self;
        let in_fours = Launch::for_len(LEN / 4);
        self.race("Stencil", LEN, 2 * BYTES)
            .run(&|y| ordinary::stencil(s, Launch::cover(), x, (y, SIDE)), &|y| {
                self.twin_stencil(y)
            })?;
        self.race("Block scan", LEN, 2 * BYTES)
            .run(&|y| ordinary::scan(s, in_fours, integers, y), &|y| self.twin_scan(y))?;
        macro_rules! layer_norm {
            ($ty:ident, $convert:expr, $twin:ident) => {
                let (x, rows) = (self.converted($convert)?, Launch::for_len(LEN / 8));
                self.race(
                    concat!("Layer norm, ", stringify!($ty)),
                    LEN,
                    2 * LEN * size_of::<$ty>(),
                )
                .run(&|y| ordinary::layernorm8(s, rows, &x, y), &|y| unsafe {
                    twins::ordinary::$twin(s, rows, &x, y, COLUMNS as i32)
                })?;
            };
        }
        layer_norm!(f32, |value| value, layer_norm_f32);
        layer_norm!(f16, f16::from_f32, layer_norm_f16);
        layer_norm!(bf16, bf16::from_f32, layer_norm_bf16);
        self.race("Histogram", BINS, BYTES)
            .run(&|y| ordinary::histogram(s, self.for_histogram, x, y), &|y| {
                self.twin_histogram(y)
            })?;
        self.race("Compaction", LEN, BYTES * 3 / 2).run_with(
            &|out| ordinary::compact(s, in_fours, x, out, &mut s.alloc_zeros(1)?),
            &|out| self.twin_compact(out),
            sums,
        )?;
        self.records(
            plain_kernels::ordinary::Record,
            |record| record.0,
            |x, y| ordinary::gather(s, Launch::cover(), x, y),
        )?;
        self.race("`copy_from_slice`", LEN, 2 * BYTES)
            .run(&|y| ordinary::chunks(s, in_fours, x, y), &|y| unsafe {
                twins::ordinary::chunks(s, in_fours, x, y, LEN)
            })?;
        let ([a, b], n) = (self.factors()?, PRODUCT_SIDE);
        let tiles = Launch::new((n as u32 / 128, n as u32 / 128), (16, 16));
        let twin =
            |c: &mut CudaSlice<f32>| unsafe { twins::ordinary::sgemm(s, tiles, &a, &b, c, n, n) };
        self.race("Product", n * n, None)
            .run(&|c| ordinary::sgemm(s, tiles, &a, &b, n, (c, n)), &twin)?;
        self.race("The same, with `min_blocks = 2`", n * n, None)
            .run(&|c| plain::asked::sgemm(s, tiles, &a, &b, n, (c, n)), &twin)
    }

    fn others(&self) -> Result<(), Error> {
        use {plain::others as rust, twins::others as twin};
        let Self { stream: s, x, integers, .. } = self;
        const BODIES: usize = 1 << 16;
        let bodies = x.slice(..4 * BODIES);
        self.race("Gravity", bodies.len(), None).run(
            &|pulls| rust::gravity(s, Launch::cover(), &bodies, pulls),
            &|pulls| unsafe {
                twin::gravity(s, Launch::for_len(BODIES), &bodies, pulls, BODIES as u32)
            },
        )?;
        const ROWS: usize = 1 << 21;
        let starts = upload(s, &Vec::from_iter((0..=ROWS as u32).map(|row| 8 * row + row % 5)))?;
        self.race("Sparse product", ROWS, None).run(
            &|y| rust::sparse_product(s, Launch::cover(), &starts, integers, x, x, y),
            &|y| unsafe {
                twin::sparse_product(
                    s,
                    Launch::for_len(ROWS),
                    &starts,
                    integers,
                    x,
                    x,
                    y,
                    ROWS as u32,
                )
            },
        )?;
        self.race("Bitonic sort", LEN / 4, None)
            .run(&|y| rust::sort(s, Launch::cover(), integers, y), &|y| unsafe {
                twin::sort(s, Launch::for_len(LEN / 4), integers, y)
            })?;
        let (side, step) = (SIDE * 3 / 4, 0.75);
        let (image, places) =
            (x.slice(..side * side), Launch::new((SIDE as u32 / 32, SIDE as u32 / 8), (32, 8)));
        self.race("Bilinear resize", LEN, None).run(
            &|y| rust::resize(s, Launch::cover(), (&image, side), step, (y, SIDE)),
            &|y| unsafe { twin::resize(s, places, &image, side as i32, step, y, SIDE as i32) },
        )?;
        self.race("Philox", LEN, None)
            .run(&|out| rust::philox(s, Launch::cover(), 7, out), &|out| unsafe {
                twin::philox(s, Launch::for_len(LEN / 4), 7, out, LEN as u32 / 4)
            })
    }
}
