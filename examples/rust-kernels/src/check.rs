//! Each kernel against the CPU, at sizes that leave blocks partly empty. No launch needs `unsafe`.

use std::sync::Arc;

use five_kernels::BLOCK;
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Error, Launch, download, upload};

use crate::kernels::rust;
use crate::{bytes, matmul_launch, softmax_launch, values};

type Stream = Arc<CudaStream>;

pub fn all(stream: &Stream) -> Result<(), Error> {
    [saxpy, sum, matmul, softmax, histogram].iter().try_for_each(|check| check(stream))
}

pub fn assert_close(name: &str, found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len(), "{name}");
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{name}[{i}] is {found}, not {expected}");
    }
}

fn saxpy(stream: &Stream) -> Result<(), Error> {
    let x = values(100_003);
    let mut y = upload(stream, &vec![1.0; x.len()])?;
    rust::saxpy(stream, Launch::for_len(x.len()), 2.0, &upload(stream, &x)?, &mut y)?;
    let expected: Vec<_> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    assert_close("saxpy", &download(stream, &y)?, &expected, 0.0);
    Ok(())
}

fn sum(stream: &Stream) -> Result<(), Error> {
    let x = values(100_003);
    let blocks = 7;
    let mut sums = stream.alloc_zeros(blocks)?;
    rust::sum(stream, Launch::new(blocks as u32, BLOCK as u32), &upload(stream, &x)?, &mut sums)?;
    let mut expected = vec![0.0; blocks];
    for (index, chunk) in x.chunks(BLOCK).enumerate() {
        expected[index % blocks] += chunk.iter().sum::<f32>();
    }
    assert_close("sum", &download(stream, &sums)?, &expected, 1e-3);
    Ok(())
}

fn matmul(stream: &Stream) -> Result<(), Error> {
    let [rows, inner, columns] = [50, 70, 33];
    let a = values(rows * inner);
    let b = values(inner * columns);
    let mut c = stream.alloc_zeros(rows * columns)?;
    let launch = matmul_launch(rows, columns);
    rust::matmul(
        stream,
        launch,
        &upload(stream, &a)?,
        &upload(stream, &b)?,
        inner,
        (&mut c, columns),
    )?;
    let element = |at: usize| {
        (0..inner).map(|k| a[at / columns * inner + k] * b[k * columns + at % columns]).sum()
    };
    let expected: Vec<f32> = (0..rows * columns).map(element).collect();
    assert_close("matmul", &download(stream, &c)?, &expected, 1e-4);
    Ok(())
}

fn softmax(stream: &Stream) -> Result<(), Error> {
    let [rows, columns] = [21, 100];
    let x = values(rows * columns);
    let mut y = stream.alloc_zeros(x.len())?;
    rust::softmax(stream, softmax_launch(rows), &upload(stream, &x)?, (&mut y, columns))?;
    let mut expected = Vec::new();
    for row in x.chunks(columns) {
        let total: f32 = row.iter().map(|x| x.exp()).sum();
        expected.extend(row.iter().map(|x| x.exp() / total));
    }
    assert_close("softmax", &download(stream, &y)?, &expected, 1e-6);
    Ok(())
}

fn histogram(stream: &Stream) -> Result<(), Error> {
    let bytes = bytes(100_003);
    let mut counts = stream.alloc_zeros(256)?;
    rust::histogram(stream, Launch::new(9, BLOCK as u32), &upload(stream, &bytes)?, &mut counts)?;
    let mut expected = [0; 256];
    bytes.iter().for_each(|byte| expected[usize::from(*byte)] += 1);
    assert_eq!(download(stream, &counts)?, expected);
    Ok(())
}
