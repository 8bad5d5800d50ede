//! Each kernel against the CPU, at sizes that fill no block, tile or vector, and at some that do. No launch needs `unsafe`.

use fast_kernels::Real;
use fast_kernels::flat::Record;
use gpu_runtime::half::bf16;
use gpu_runtime::{Buffer, Error, Launch, Stream, download, upload};

use crate::kernels::fast::{anywhere, flat, rows, tiles};

pub fn all(stream: &impl Stream) -> Result<(), Error> {
    for (height, width) in [(2, 2311), (67, 136)] {
        over_a_buffer::<f32>(stream, height * width)?;
        over_a_buffer::<bf16>(stream, height * width)?;
        by_rows::<f32>(stream, height.min(5), width, 1e-5)?;
        by_rows::<bf16>(stream, height.min(5), width, 1e-2)?;
        scan_and_records(stream, height * width)?;
        by_tiles(stream, height, width)?;
        by_data(stream, height * width)?;
    }
    product(stream, [130, 37, 33])?;
    product(stream, [20, 32, 132])
}

/// Numbers from -1 to 1 in no simple order, which each type holds exactly.
fn values(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * 7919 % 127) as f32 / 64.0 - 63.0 / 64.0).collect()
}

fn uploaded<T: Real, S: Stream>(stream: &S, values: &[f32]) -> Result<Buffer<S, T>, Error> {
    upload(stream, &Vec::from_iter(values.iter().copied().map(T::from_f32)))
}

#[track_caller]
fn assert_close<T: Real>(found: Vec<T>, expected: impl IntoIterator<Item = f32>, tolerance: f32) {
    let expected = Vec::from_iter(expected);
    assert_eq!(found.len(), expected.len());
    for (i, (found, expected)) in found.into_iter().map(T::to_f32).zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * (expected.abs() + 0.1),
            "element {i} is {found}, not {expected}"
        );
    }
}

fn over_a_buffer<T: Real + flat::saxpy::Types + flat::sum::Types>(
    stream: &impl Stream,
    len: usize,
) -> Result<(), Error> {
    let (x, n) = (values(len), 16 / size_of::<T>());
    let (on_gpu, mut y) =
        (uploaded::<T, _>(stream, &x)?, uploaded::<T, _>(stream, &vec![1.0; len])?);
    flat::saxpy(stream, Launch::cover(), n, 2.0, &on_gpu, &mut y)?;
    assert_close(download(stream, &y)?, x.iter().map(|x| 2.0 * x + 1.0), 0.0);

    let mut sums = upload(stream, &[0.0; 2])?;
    flat::sum(stream, Launch::cover(), n, &on_gpu, &mut sums)?;
    let of_block = |block| x.chunks(256 * n).skip(block).step_by(2).flatten().sum();
    assert_close(download(stream, &sums)?, [0, 1].map(of_block), 0.0);
    Ok(())
}

fn by_rows<T: Real + rows::softmax::Types + rows::layer_norm::Types>(
    stream: &impl Stream,
    height: usize,
    width: usize,
    tolerance: f32,
) -> Result<(), Error> {
    let (x, n) = (values(height * width), 16 / size_of::<T>());
    let (on_gpu, mut y) = (uploaded::<T, _>(stream, &x)?, uploaded::<T, _>(stream, &x)?);
    rows::softmax(stream, Launch::cover(), n, (&on_gpu, width), (&mut y, width))?;
    // Multiplied by the width, the results are near 1.
    let found = download(stream, &y)?.into_iter().map(|y| y.to_f32() * width as f32).collect();
    let softmax = x.chunks(width).flat_map(|row| {
        let mean = row.iter().map(|x| x.exp()).sum::<f32>() / width as f32;
        row.iter().map(move |x| x.exp() / mean)
    });
    assert_close::<f32>(found, softmax, tolerance);

    rows::layer_norm(stream, Launch::cover(), n, (&on_gpu, width), (&mut y, width))?;
    let normalised = x.chunks(width).flat_map(|row| {
        let mean = row.iter().sum::<f32>() / width as f32;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / width as f32;
        row.iter().map(move |x| (x - mean) / (variance + 1e-5).sqrt())
    });
    assert_close(download(stream, &y)?, normalised, tolerance);
    Ok(())
}

fn scan_and_records(stream: &impl Stream, len: usize) -> Result<(), Error> {
    let x = Vec::from_iter((0..len as u32).map(|i| i * 7919 % 127));
    let mut y = upload(stream, &x)?;
    flat::scan(stream, Launch::cover(), &upload(stream, &x)?, &mut y)?;
    assert!(
        download(stream, &y)?
            .into_iter()
            .eq((0..len).map(|i| x[i / 1024 * 1024..=i].iter().sum::<u32>()))
    );

    let mut records = Vec::from_iter(values(len).as_chunks().0.iter().copied().map(Record));
    let mut swapped = upload(stream, &vec![Record::default(); records.len()])?;
    flat::swap_records(stream, Launch::cover(), &upload(stream, &records)?, &mut swapped)?;
    records.chunks_mut(2).for_each(<[_]>::reverse);
    assert_eq!(download(stream, &swapped)?, records);
    Ok(())
}

fn by_tiles(stream: &impl Stream, height: usize, width: usize) -> Result<(), Error> {
    // The input's rows have three more elements, which no kernel may use.
    let (pitch, len) = (width + 3, height * width);
    let x = values(height * pitch);
    let (on_gpu, mut y) = (upload(stream, &x)?, upload(stream, &vec![9.0; len])?);
    tiles::transpose(stream, Launch::cover(), (&on_gpu, width, pitch), (&mut y, height))?;
    assert_close(download(stream, &y)?, (0..len).map(|i| x[i % height * pitch + i / height]), 0.0);

    tiles::stencil(stream, Launch::cover(), (&on_gpu, width, pitch), (&mut y, width))?;
    let star = |i: usize| {
        let at = |down, across| match (
            (i / width).wrapping_add_signed(down),
            (i % width).wrapping_add_signed(across),
        ) {
            (row, column) if row < height && column < width => x[row * pitch + column],
            _ => 0.0,
        };
        let ring = |by: isize| at(0, -by) + at(0, by) + at(-by, 0) + at(by, 0);
        0.4 * at(0, 0) + 0.1 * ring(1) + 0.05 * ring(2)
    };
    assert_close(download(stream, &y)?, (0..len).map(star), 1e-5);
    Ok(())
}

fn product(stream: &impl Stream, [height, inner, width]: [usize; 3]) -> Result<(), Error> {
    let (a, b) = (values(height * inner), values(inner * width));
    let mut c = upload(stream, &vec![9.0; height * width])?;
    tiles::product(
        stream,
        Launch::cover(),
        0.5,
        (&upload(stream, &a)?, inner),
        (&upload(stream, &b)?, width),
        (&mut c, width),
    )?;
    let element = |i: usize| {
        0.5 * (0..inner).map(|k| a[i / width * inner + k] * b[k * width + i % width]).sum::<f32>()
    };
    assert_close(download(stream, &c)?, (0..height * width).map(element), 0.0);
    Ok(())
}

fn by_data(stream: &impl Stream, len: usize) -> Result<(), Error> {
    const BINS: usize = 300;
    let x = Vec::from_iter(values(len).into_iter().map(f32::abs));
    let (on_gpu, mut counts) = (upload(stream, &x)?, upload(stream, &[0; BINS])?);
    anywhere::histogram(
        stream,
        Launch::grid(2).shared_memory(4 * BINS as u32),
        &on_gpu,
        &mut counts,
    )?;
    let mut expected = [0; BINS];
    x.iter().for_each(|x| expected[(x * BINS as f32) as usize] += 1);
    assert_eq!(download(stream, &counts)?, expected);

    let mut kept = Vec::from_iter(x.into_iter().filter(|x| *x > 0.5));
    let (mut out, mut count) = (upload(stream, &vec![0.0; kept.len()])?, upload(stream, &[0])?);
    anywhere::compact(stream, Launch::for_len(len.div_ceil(8)), &on_gpu, (&mut out, &mut count))?;
    let mut found = download(stream, &out)?;
    [&mut found, &mut kept].into_iter().for_each(|values| values.sort_by(f32::total_cmp));
    assert_eq!((download(stream, &count)?, found), (vec![kept.len() as u64], kept));
    Ok(())
}
