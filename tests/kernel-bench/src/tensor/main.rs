//! Times the kernels of `examples/tensor-cores` in turns with cuBLAS and PyTorch, on random numbers from -1 to 1.

#[path = "../cublas.rs"]
mod cublas;
#[path = "../../../../examples/tensor-cores/src/reference.rs"]
mod reference;
mod torch;

use std::fmt::Debug;
use std::sync::Arc;

use gpu_runtime::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::{Error, Kernel, Launch, Tuner, download, upload};
use kernels::{ampere, gelu, hopper};
use reference::{assert_close, attention_row, product_row};
use tensor_kernels::attention::HEAD;

mod kernels {
    gpu_runtime::include_kernels!("tensor");
}

const ROUNDS: usize = 7;
/// A turn is long enough for the GPU to settle at the clock that its power allows.
const TURN_MICROSECONDS: f32 = 100_000.0;

type Stream = Arc<CudaStream>;
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
/// Gives the microseconds of one of so many launches.
type Turn<'a> = &'a mut dyn FnMut(usize) -> Outcome<f32>;

fn main() -> Outcome {
    let stream = &gpu_runtime::context(0)?.default_stream();
    println!("On {}\n", stream.context().name()?);
    println!(
        "| Work | Tile | Rust, µs | Peer | Its µs | Of its speed |\n|---|---|---|---|---|---|"
    );
    for side in [4096, 8192] {
        products(stream, side, "f16", f16::from_f32)?;
        products(stream, side, "bf16", bf16::from_f32)?;
    }
    attention(stream)
}

/// Gives the numbers as the CPU's reference needs them, and on the GPU.
fn random<T: Copy + Into<f32>>(
    stream: &Stream,
    len: usize,
    round: fn(f32) -> T,
) -> Outcome<(Vec<f32>, CudaSlice<T>)> {
    let rounded = Vec::from_iter((0..len).map(|_| round(fastrand::f32() * 2.0 - 1.0)));
    Ok((rounded.iter().map(|value| (*value).into()).collect(), upload(stream, &rounded)?))
}

/// An earlier launch keeps the GPU busy while the timed ones are queued.
fn time(
    stream: &Stream,
    launches: usize,
    mut launch: impl FnMut() -> Result<(), Error>,
) -> Outcome<f32> {
    launch()?;
    let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
    (0..launches).try_for_each(|_| launch())?;
    Ok(start.elapsed_ms(&stream.record_event(Some(CU_EVENT_DEFAULT))?)? * 1000.0 / launches as f32)
}

/// A launch of the instance for this tile, which writes to this buffer.
type WithTile<'a, T, Tile> = &'a dyn Fn(Tile, &mut CudaSlice<T>) -> Result<(), Error>;

/// One kernel of ours, on one problem.
struct Entry<'a, T, Tile> {
    stream: &'a Stream,
    name: String,
    tiles: &'a [Tile],
    run: WithTile<'a, T, Tile>,
    /// A row of the result, and what the CPU makes of it.
    expected: (usize, &'a [f64]),
}

impl<T: Copy + Into<f64>, Tile: Copy + PartialEq + Debug> Entry<'_, T, Tile> {
    /// Lets the tuner choose a tile, checks it, and prints a row for each peer.
    fn race(&self, output: &mut CudaSlice<T>, peers: &mut [(&str, Turn)]) -> Outcome {
        let Self { stream, name, run, expected: (row, expected), .. } = self;
        let tuner = Tuner::new("tiles", &[]);
        let tile = tuner.choose(*stream, (), self.tiles, &*output, run)?;
        run(tile, output)?;
        assert_close(
            name,
            &download(*stream, &output.slice(row * expected.len()..(row + 1) * expected.len()))?,
            expected,
        );

        let launches = (TURN_MICROSECONDS / time(stream, 3, || run(tile, output))?) as usize + 1;
        let (mut ours, mut theirs) = (Vec::new(), vec![Vec::new(); peers.len()]);
        for _ in 0..ROUNDS {
            ours.push(time(stream, launches, || run(tile, output))?);
            for ((_, turn), times) in peers.iter_mut().zip(&mut theirs) {
                times.push(turn(launches)?);
            }
        }
        let median =
            |mut times: Vec<f32>| *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1;
        let ours = median(ours);
        for ((peer, _), theirs) in peers.iter().zip(theirs.into_iter().map(median)) {
            println!(
                "| {name} | {tile:?} | {ours:.0} | {peer} | {theirs:.0} | {:.1}% |",
                100.0 * theirs / ours
            );
        }
        Ok(())
    }
}

fn products<T>(stream: &Stream, side: usize, ty: &str, round: fn(f32) -> T) -> Outcome
where
    T: cublas::Element
        + hopper::product::product::Types
        + ampere::product::product::Types
        + gelu::bias_and_gelu::Types,
    T: Copy + Into<f32> + Into<f64>,
{
    let ((a, gpu_a), (b, gpu_b)) =
        (random(stream, side * side, round)?, random(stream, side * side, round)?);
    let ((bias, gpu_bias), (_, no_bias)) =
        (random(stream, side, |x| x)?, random(stream, 0, |x| x)?);
    let blank = || upload(stream, &vec![round(f32::NAN); side * side]);
    let (multiply, mut of_peer) = (cublas::product(side as i32)?, blank()?);
    let mut peer = |launches, is_fused: bool| {
        time(stream, launches, || {
            multiply(&gpu_a, &gpu_b, &mut of_peer);
            let pieces = Launch::for_len(if is_fused { side * side / 8 } else { 0 });
            // SAFETY: each thread has 8 elements of its own, and the bias has a whole row.
            unsafe { gelu::bias_and_gelu(stream, pieces, &mut of_peer, &gpu_bias, side as u32) }
        })
    };
    let (row, left, right) = (side - 77, (&gpu_a, side), (&gpu_b, side));
    let [plain, fused] =
        [&[][..], &bias].map(|bias| product_row(&a[row * side..][..side], &b, side, side, bias));
    let resident = |kernel: &Kernel| {
        Ok::<_, Error>(Launch::grid(kernel.best_occupancy(stream.context(), 0)?.resident_blocks))
    };
    let on_hopper = |bias, tile, c: &mut _| {
        let launch = resident(hopper::product::product::kernel::<T>(tile)?)?;
        hopper::product::product(stream, launch, tile, left, right, bias, (c, side))
    };
    let for_ampere = |tile, c: &mut _| {
        let launch = resident(ampere::product::product::kernel::<T>(tile)?)?;
        ampere::product::product(stream, launch, tile, left, right, &no_bias, (c, side))
    };
    let entry = Entry {
        stream,
        name: format!("Product of {side}³, {ty}"),
        tiles: hopper::product::product::values::<T>(),
        run: &|tile, c| on_hopper(&no_bias, tile, c),
        expected: (row, &plain),
    };
    entry.race(&mut blank()?, &mut [("cuBLAS", &mut |launches| peer(launches, false))])?;
    Entry { name: "The same, built for sm_80".into(), run: &for_ampere, ..entry }
        .race(&mut blank()?, &mut [("cuBLAS", &mut |launches| peer(launches, false))])?;
    let with_bias = |tile, c: &mut _| on_hopper(&gpu_bias, tile, c);
    Entry { name: "With bias and GELU".into(), run: &with_bias, expected: (row, &fused), ..entry }
        .race(
            &mut blank()?,
            &mut [("cuBLAS and a second kernel", &mut |launches| peer(launches, true))],
        )
}

fn attention(stream: &Stream) -> Outcome {
    let (shape @ [batches, heads, length, _], row) = ([4, 16, 4096, HEAD], 1333);
    let (width, scale) = (batches * heads * HEAD, (HEAD as f32).sqrt().recip());
    let matrix = || random(stream, length * width, f16::from_f32);
    let ((q, gpu_q), (k, gpu_k), (v, gpu_v), (_, mut out)) =
        (matrix()?, matrix()?, matrix()?, matrix()?);
    let [gpu_q, gpu_k, gpu_v] = [&gpu_q, &gpu_k, &gpu_v].map(|matrix| (matrix, width));
    let torch = torch::Torch::start(shape)?;
    for is_causal in [false, true] {
        let seen = if is_causal { row + 1 } else { length };
        let entry = Entry {
            stream,
            name: if is_causal { "Causal attention" } else { "Attention" }.into(),
            tiles: hopper::attention::attention::values::<f16>(),
            run: &|tile, out| {
                hopper::attention::attention(
                    stream,
                    Launch::cover(),
                    tile,
                    scale,
                    is_causal,
                    gpu_q,
                    gpu_k,
                    gpu_v,
                    (out, width),
                )
            },
            expected: (
                row,
                &attention_row(scale, &q[row * width..][..width], &k[..seen * width], &v),
            ),
        };
        let [mut flash, mut cudnn] = ["flash", "cuDNN"].map(|backend| {
            let torch = &torch;
            move |launches| Ok(torch.time(backend, is_causal, launches)?)
        });
        entry.race(
            &mut out,
            &mut [("PyTorch's flash", &mut flash), ("PyTorch's cuDNN", &mut cudnn)],
        )?;
    }
    println!("\nPyTorch {}", torch.version);
    Ok(())
}
