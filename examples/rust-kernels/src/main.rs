//! Checks five kernels in Rust against the CPU. With `bench`, times each beside its twin in CUDA C++.

mod bench;
mod check;

use five_kernels::{ROWS, TILE};
use gpu_runtime::{Error, Launch};

mod kernels {
    gpu_runtime::include_kernels!();
}

fn main() -> Result<(), Error> {
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    check::all(&stream)?;
    println!("each of five kernels in Rust on {} matches the CPU", stream.context().name()?);
    if std::env::args().nth(1).as_deref() == Some("bench") {
        bench::all(&stream)?;
    }
    Ok(())
}

/// Numbers from -1 to 1 in no simple order.
fn values(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * 7919 % 2001) as f32 / 1000.0 - 1.0).collect()
}

fn bytes(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8).collect()
}

fn matmul_launch(rows: usize, columns: usize) -> Launch {
    Launch::new(
        (columns.div_ceil(TILE) as u32, rows.div_ceil(TILE) as u32),
        (TILE as u32, TILE as u32),
    )
}

fn softmax_launch(rows: usize) -> Launch {
    Launch::new(rows.div_ceil(ROWS) as u32, 32 * ROWS as u32)
}
