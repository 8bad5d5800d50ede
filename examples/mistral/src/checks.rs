//! One function for each kernel. Its inputs are numbers that all three types hold exactly, and so are
//! its results, so they are compared for equality.

use std::sync::Arc;

use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::float8::F8E4M3;
use gpu_runtime::{Launch, Ptr};
use mistral::kernels::concat_and_cache_mla_kernel::concat_and_cache_mla_kernel;
use mistral::kernels::rotary::vllm::rotary_embedding_kernel;
use mistral::kernels::{scalar_fp8, sort};
use mistral::{paged_attn, quant};

use crate::Result;
use crate::element::Element;

type Stream = Arc<CudaStream>;

#[derive(Clone, Copy, Debug)]
enum Route {
    Launcher,
    Wrapper,
}

pub fn all<T: Element>(stream: &Stream) -> Result {
    for route in [Route::Launcher, Route::Wrapper] {
        from_fp8::<T>(stream, route)?;
        to_fp8::<T>(stream, route)?;
        top_k::<T>(stream, route)?;
        rotary::<T>(stream, route, true)?;
        rotary::<T>(stream, route, false)?;
        cache::<T>(stream, route)?;
    }
    Ok(())
}

/// All the work is on one stream, so no buffer needs to be ordered by events.
fn raw<T>(buffer: &CudaSlice<T>) -> *mut T {
    Ptr::of(buffer).as_ptr()
}

fn converted<T: Element>(values: &[f32]) -> Vec<T> {
    values.iter().map(|value| T::of(*value)).collect()
}

/// Whole numbers from -7 to 7.
fn small_numbers(count: usize) -> Vec<f32> {
    (0..count).map(|i| (i * 7 % 15) as f32 - 7.0).collect()
}

fn as_fp8(values: &[f32]) -> Vec<F8E4M3> {
    values.iter().map(|value| F8E4M3::from_f32(*value)).collect()
}

/// cudarc has buffers of this type only with a feature, so its bytes are moved.
fn bits(values: &[F8E4M3]) -> Vec<u8> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn from_fp8<T: Element>(stream: &Stream, route: Route) -> Result {
    let values = small_numbers(1000);
    let n = values.len();
    let bytes = stream.clone_htod(&bits(&as_fp8(&values)))?;
    let input = Ptr::of(&bytes).cast::<F8E4M3>();
    let mut output = stream.alloc_zeros::<T>(n)?;
    // SAFETY: both buffers hold `n` elements.
    unsafe {
        match route {
            Route::Launcher => {
                scalar_fp8::fp8_to_dtype_kernel(stream, Launch::for_len(n), input, &mut output, n)?
            }
            Route::Wrapper => T::FROM_FP8(input.as_ptr(), raw(&output), n, stream.cu_stream()),
        }
    }
    assert_eq!(stream.clone_dtoh(&output)?, converted::<T>(&values), "{route:?}");
    Ok(())
}

fn to_fp8<T: Element>(stream: &Stream, route: Route) -> Result {
    let values = small_numbers(1000);
    let n = values.len();
    let input = stream.clone_htod(&converted::<T>(&values))?;
    let bytes = stream.alloc_zeros::<u8>(n)?;
    let output = Ptr::of(&bytes).cast::<F8E4M3>();
    // SAFETY: both buffers hold `n` elements.
    unsafe {
        match route {
            Route::Launcher => {
                scalar_fp8::dtype_to_fp8_kernel(stream, Launch::for_len(n), &input, output, n)?
            }
            Route::Wrapper => T::TO_FP8(raw(&input), output.as_ptr(), n, stream.cu_stream()),
        }
    }
    assert_eq!(stream.clone_dtoh(&bytes)?, bits(&as_fp8(&values)), "{route:?}");
    Ok(())
}

fn top_k<T: Element>(stream: &Stream, route: Route) -> Result {
    const ROWS: i32 = 5;
    const COLUMNS: i32 = 101;
    const K: i32 = 4;
    // No number is twice in a row.
    let values: Vec<_> =
        (0..ROWS * COLUMNS).map(|i| ((i * 37 + i / COLUMNS) % COLUMNS) as f32).collect();
    let input = stream.clone_htod(&converted::<T>(&values))?;
    let mut best = stream.alloc_zeros::<T>((ROWS * K) as usize)?;
    let mut places = stream.alloc_zeros::<u32>(best.len())?;
    let shared_bytes = COLUMNS as u32 * (size_of::<T>() as u32 + 1);
    let launch = Launch::new(ROWS as u32, 128).shared_memory(shared_bytes);
    // SAFETY: the buffers hold whole rows, and the shared memory one row with a flag for each number.
    unsafe {
        match route {
            Route::Launcher => {
                sort::topk_kernel(stream, launch, &input, &mut best, &mut places, ROWS, COLUMNS, K)?
            }
            Route::Wrapper => {
                let handle = stream.cu_stream() as i64;
                T::TOP_K(raw(&input), raw(&best), raw(&places), ROWS, COLUMNS, K, handle)
            }
        }
    }

    let mut expected_best = Vec::new();
    let mut expected_places = Vec::new();
    for row in values.chunks(COLUMNS as usize) {
        let mut order: Vec<_> = (0..row.len()).collect();
        order.sort_by(|a, b| row[*b].total_cmp(&row[*a]));
        for place in &order[..K as usize] {
            expected_best.push(T::of(row[*place]));
            expected_places.push(*place as u32);
        }
    }
    assert_eq!(stream.clone_dtoh(&best)?, expected_best, "{route:?}");
    assert_eq!(stream.clone_dtoh(&places)?, expected_places, "{route:?}");
    Ok(())
}

/// `is_neox` is a value parameter of the template. It says which two numbers of a head are a pair.
fn rotary<T: Element>(stream: &Stream, route: Route, is_neox: bool) -> Result {
    const TOKENS: usize = 3;
    const HEADS: usize = 2;
    const PAIRS: usize = 8;
    const STRIDE: usize = HEADS * 2 * PAIRS;
    let values = small_numbers(TOKENS * STRIDE);
    let cos: Vec<_> = (0..TOKENS * PAIRS).map(|i| (i % 5) as f32 / 4.0).collect();
    let sin: Vec<_> = cos.iter().map(|cos| 1.0 - cos).collect();
    let mut query = stream.clone_htod(&converted::<T>(&values))?;
    let mut key = query.try_clone()?;
    let cos_cache = stream.clone_htod(&converted::<T>(&cos))?;
    let sin_cache = stream.clone_htod(&converted::<T>(&sin))?;
    let pairs = PAIRS as i32;
    let heads = HEADS as i32;
    let stride = STRIDE as i64;
    // SAFETY: the buffers have the sizes that the constants give them.
    #[rustfmt::skip]
    unsafe {
        match route {
            Route::Launcher => rotary_embedding_kernel(
                stream, Launch::new(TOKENS as u32, 16), is_neox, &mut query, &mut key, &cos_cache,
                &sin_cache, pairs, stride, stride, heads, heads, 2 * pairs,
            )?,
            Route::Wrapper => quant::rotary_embedding(
                raw(&query).cast(), raw(&key).cast(), raw(&cos_cache).cast(), raw(&sin_cache).cast(),
                is_neox.into(), 2 * pairs, TOKENS as i64, pairs, heads, heads, stride, stride, T::DTYPE,
            ),
        }
    };

    let mut expected = values;
    for (index, head) in expected.chunks_mut(2 * PAIRS).enumerate() {
        for pair in 0..PAIRS {
            let [at_x, at_y] =
                if is_neox { [pair, PAIRS + pair] } else { [2 * pair, 2 * pair + 1] };
            let angle = index / HEADS * PAIRS + pair;
            let x = head[at_x];
            let y = head[at_y];
            head[at_x] = x * cos[angle] - y * sin[angle];
            head[at_y] = y * cos[angle] + x * sin[angle];
        }
    }
    assert_eq!(stream.clone_dtoh(&query)?, converted::<T>(&expected), "{route:?}");
    assert_eq!(stream.clone_dtoh(&key)?, converted::<T>(&expected), "{route:?}");
    Ok(())
}

/// Each token's row is copied to its slot of the cache, unless that slot is negative.
fn cache<T: Element>(stream: &Stream, route: Route) -> Result {
    const SLOTS: [i64; 4] = [5, -1, 0, 6];
    const WIDTH: usize = 24;
    let values = small_numbers(SLOTS.len() * WIDTH);
    let rows = stream.clone_htod(&converted::<T>(&values))?;
    let slots = stream.clone_htod(&SLOTS)?;
    let mut first = stream.alloc_zeros::<T>(8 * WIDTH)?;
    let mut second = stream.alloc_zeros::<T>(8 * WIDTH)?;
    let tokens = SLOTS.len() as i32;
    let width = WIDTH as i32;
    // SAFETY: both caches hold two blocks of four slots.
    #[rustfmt::skip]
    unsafe {
        match route {
            Route::Launcher => concat_and_cache_mla_kernel(
                stream, Launch::new(tokens as u32, 32), &rows, &rows, &mut first, &mut second, &slots,
                width, width, width, width, 4,
            )?,
            Route::Wrapper => paged_attn::concat_and_cache_mla(
                raw(&rows).cast(), raw(&rows).cast(), raw(&first).cast(), raw(&second).cast(),
                raw(&slots), tokens, width, width, 4, width, width, stream.cu_stream(), T::DTYPE,
            ),
        }
    };

    let mut expected = vec![0.0; 8 * WIDTH];
    for (slot, row) in SLOTS.iter().zip(values.chunks(WIDTH)) {
        if let Ok(slot) = usize::try_from(*slot) {
            expected[slot * WIDTH..][..WIDTH].copy_from_slice(row);
        }
    }
    assert_eq!(stream.clone_dtoh(&first)?, converted::<T>(&expected), "{route:?}");
    assert_eq!(stream.clone_dtoh(&second)?, converted::<T>(&expected), "{route:?}");
    Ok(())
}
