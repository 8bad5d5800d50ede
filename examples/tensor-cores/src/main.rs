//! Checks each tile of the kernels in `kernels` against the CPU, and lets the tuner choose one.

mod reference;

use std::sync::Arc;

use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::half::{bf16, f16};
use gpu_runtime::{Error, Launch, Module, Tuner, download, upload};
use kernels::tensor::attention::attention;
use kernels::tensor::product::product;
use reference::{assert_close, attention_row, product_row};
use tensor_kernels::attention::HEAD;

mod kernels {
    gpu_runtime::include_kernels!();
}

static MODULES: &[&Module] = &[&kernels::tensor::MODULE];

fn main() -> Result<(), Error> {
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    for size in [[1, 1, 1], [256, 256, 256], [301, 523, 333]] {
        multiply(&stream, size, f16::from_f32)?;
        multiply(&stream, size, bf16::from_f32)?;
    }
    for (queries, keys) in [(1, 1), (256, 256), (333, 333), (70, 401)] {
        attend(&stream, queries, keys)?;
    }
    println!("each kernel on the tensor cores of {} matches the CPU", stream.context().name()?);
    Ok(())
}

/// Numbers from -1 to 1 that `f16` and `bf16` both hold exactly.
fn numbers(len: usize, seed: u32) -> Vec<f32> {
    let number = |index: usize| {
        let mixed = (index as u32 ^ seed.wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b9);
        ((mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d) >> 24) as f32 / 128.0 - 1.0
    };
    (0..len).map(number).collect()
}

/// Whether a tile ran. One that needs more shared memory than this GPU has does not, and the tuner skips it too.
fn fits(launched: Result<(), Error>) -> Result<bool, Error> {
    match launched {
        Err(Error::LimitExceeded { .. }) => Ok(false),
        other => other.map(|()| true),
    }
}

fn multiply<T>(
    stream: &Arc<CudaStream>,
    size @ [rows, columns, terms]: [usize; 3],
    round: fn(f32) -> T,
) -> Result<(), Error>
where
    T: product::Types + Copy + Into<f64>,
{
    // The rows of a factor start at multiples of 16 bytes.
    let (a_pitch, b_pitch) = (terms.next_multiple_of(8), columns.next_multiple_of(8));
    let (a, b) = (numbers(rows * a_pitch, 1), numbers(terms * b_pitch, 2));
    let on_gpu =
        |values: &[f32]| upload(stream, &Vec::from_iter(values.iter().copied().map(round)));
    let (gpu_a, gpu_b, blank) = (on_gpu(&a)?, on_gpu(&b)?, vec![f32::NAN; rows * columns]);
    for bias in [Vec::new(), numbers(columns, 3)] {
        let gpu_bias = upload(stream, &bias)?;
        let (gpu_a, gpu_b) = ((&gpu_a, terms, a_pitch), (&gpu_b, columns, b_pitch));
        let run = |tile, c: &mut _| {
            // As many blocks as the GPU holds at once, each of which takes several tiles.
            let blocks =
                product::kernel::<T>(tile)?.best_occupancy(stream.context(), 0)?.resident_blocks;
            product(stream, Launch::grid(blocks), tile, gpu_a, gpu_b, &gpu_bias, (c, columns))
        };
        let expected = Vec::from_iter(
            a.chunks(a_pitch).map(|row| product_row(&row[..terms], &b, columns, b_pitch, &bias)),
        );
        for &tile in product::values::<T>() {
            let mut c = on_gpu(&blank)?;
            if fits(run(tile, &mut c))? {
                let what = format!("the product {size:?} in tiles of {tile:?}");
                download(stream, &c)?
                    .chunks(columns)
                    .zip(&expected)
                    .for_each(|(got, row)| assert_close(&what, got, row));
            }
        }
        if rows > 256 && !bias.is_empty() {
            let best = Tuner::new("product", MODULES).choose(
                stream,
                size,
                product::values::<T>(),
                &on_gpu(&blank)?,
                run,
            )?;
            println!(
                "product {size:?} of {}: the tuner chose {best:?}",
                std::any::type_name::<T>()
            );
        }
    }
    Ok(())
}

fn attend(stream: &Arc<CudaStream>, queries: usize, keys: usize) -> Result<(), Error> {
    const WIDTH: usize = 3 * HEAD;
    // It is larger than usual, so that the highest score of a row rises often.
    const SCALE: f32 = 0.5;
    let (q, k, v) =
        (numbers(queries * WIDTH, 4), numbers(keys * WIDTH, 5), numbers(keys * WIDTH, 6));
    let on_gpu =
        |values: &[f32]| upload(stream, &Vec::from_iter(values.iter().copied().map(f16::from_f32)));
    let (gpu_q, gpu_k, gpu_v, blank) =
        (on_gpu(&q)?, on_gpu(&k)?, on_gpu(&v)?, vec![f32::NAN; q.len()]);
    for is_causal in [false, true] {
        let [gpu_q, gpu_k, gpu_v] = [&gpu_q, &gpu_k, &gpu_v].map(|matrix| (matrix, WIDTH));
        let run = |tile, out: &mut _| {
            attention(
                stream,
                Launch::cover(),
                tile,
                SCALE,
                is_causal,
                gpu_q,
                gpu_k,
                gpu_v,
                (out, WIDTH),
            )
        };
        let seen = |row: usize| WIDTH * if is_causal { keys.min(row + 1) } else { keys };
        let expected = Vec::from_iter(
            q.chunks(WIDTH)
                .enumerate()
                .map(|(row, q)| attention_row(SCALE, q, &k[..seen(row)], &v)),
        );
        for &tile in attention::values::<f16>() {
            let mut out = on_gpu(&blank)?;
            if fits(run(tile, &mut out))? {
                let what = format!(
                    "attention of {queries} queries to {keys} keys in tiles of {tile:?}, causal: {is_causal}"
                );
                download(stream, &out)?
                    .chunks(WIDTH)
                    .zip(&expected)
                    .for_each(|(got, row)| assert_close(&what, got, row));
            }
        }
        if queries > 256 && is_causal {
            let best = Tuner::new("attention", MODULES).choose(
                stream,
                keys,
                attention::values::<f16>(),
                &on_gpu(&blank)?,
                run,
            )?;
            println!("attention to {keys} keys: the tuner chose {best:?}");
        }
    }
    Ok(())
}
