//! Times each kernel beside its twin. The two take turns, and must give the same result.

use std::sync::Arc;

use five_kernels::BLOCK;
use gpu_runtime::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Error, Launch, download, upload};

use crate::check::assert_close;
use crate::kernels::{cuda, rust};
use crate::{bytes, matmul_launch, softmax_launch, values};

const ROUNDS: usize = 21;
const LAUNCHES: usize = 10;

/// A launch that writes to this buffer.
type Twin<'a, T> = &'a dyn Fn(&mut CudaSlice<T>) -> Result<(), Error>;

pub fn all(stream: &Arc<CudaStream>) -> Result<(), Error> {
    println!("| Kernel | Rust, µs | CUDA C++, µs | Ratio |\n|---|---|---|---|");
    let n = 1 << 26;
    let x = upload(stream, &values(n))?;
    let strided = Launch::new(2048, BLOCK as u32);

    // SAFETY: here and below, each twin is given the true sizes of its buffers.
    let in_cuda = |y: &mut _| unsafe { cuda::saxpy(stream, Launch::for_len(n), 2.0, &x, y, n) };
    compare::<f32>(
        "saxpy",
        stream,
        n,
        [&|y| rust::saxpy(stream, Launch::for_len(n), 2.0, &x, y), &in_cuda],
    )?;

    let in_cuda = |sums: &mut _| unsafe { cuda::sum(stream, strided, &x, n, sums) };
    compare::<f32>("sum", stream, 2048, [&|sums| rust::sum(stream, strided, &x, sums), &in_cuda])?;

    let side = 2048;
    let launch = matmul_launch(side, side);
    let (a, b) = (x.slice(..side * side), x.slice(side * side..2 * side * side));
    let in_cuda = |c: &mut _| unsafe {
        cuda::matmul(stream, launch, &a, &b, c, side as i32, side as i32, side as i32)
    };
    compare::<f32>(
        "matmul",
        stream,
        side * side,
        [&|c| rust::matmul(stream, launch, &a, &b, side, (c, side)), &in_cuda],
    )?;

    let columns = 1024;
    let launch = softmax_launch(n / columns);
    let in_cuda = |y: &mut _| unsafe {
        cuda::softmax(stream, launch, &x, y, (n / columns) as i32, columns as i32)
    };
    compare::<f32>(
        "softmax",
        stream,
        n,
        [&|y| rust::softmax(stream, launch, &x, (y, columns)), &in_cuda],
    )?;

    let bytes = upload(stream, &bytes(4 * n))?;
    let in_cuda =
        |counts: &mut _| unsafe { cuda::histogram(stream, strided, &bytes, bytes.len(), counts) };
    compare::<u32>(
        "histogram",
        stream,
        256,
        [&|counts| rust::histogram(stream, strided, &bytes, counts), &in_cuda],
    )
}

fn compare<T: Copy + Default + Into<f64>>(
    name: &str,
    stream: &Arc<CudaStream>,
    len: usize,
    twins: [Twin<T>; 2],
) -> Result<(), Error> {
    let mut output = upload(stream, &vec![T::default(); len])?;
    let mut results = Vec::new();
    for twin in twins {
        output = upload(stream, &vec![T::default(); len])?;
        twin(&mut output)?;
        results.push(Vec::from_iter(
            download(stream, &output)?.into_iter().map(|value| value.into() as f32),
        ));
    }
    assert_close(name, &results[0], &results[1], 1e-2);

    let mut times = [const { Vec::new() }; 2];
    for _ in 0..ROUNDS {
        for (twin, times) in twins.iter().zip(&mut times) {
            let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
            (0..LAUNCHES).try_for_each(|_| twin(&mut output))?;
            let end = stream.record_event(Some(CU_EVENT_DEFAULT))?;
            times.push(start.elapsed_ms(&end)? * 1000.0 / LAUNCHES as f32);
        }
    }
    let [rust, cuda] =
        times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1);
    println!("| {name} | {rust:.1} | {cuda:.1} | {:.2} |", rust / cuda);
    Ok(())
}
