//! Multiplies two matrices whose sizes are not multiples of the tile.

use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}

const TILE: u32 = 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = gpu_runtime::context(0)?.default_stream();
    let m = 201u32;
    let n = 155u32;
    let k = 333u32;
    let a: Vec<f32> = (0..m * k).map(|i| (i as f32).sin()).collect();
    let b: Vec<f32> = (0..k * n).map(|i| (i as f32 * 0.7).cos()).collect();

    let a_gpu = stream.clone_htod(&a)?;
    let b_gpu = stream.clone_htod(&b)?;
    let mut c_gpu = stream.clone_htod(&vec![f32::NAN; (m * n) as usize])?;
    let launch = Launch::new((n.div_ceil(TILE), m.div_ceil(TILE)), (TILE, TILE));
    // SAFETY: the buffers have these sizes, and the block is one tile.
    unsafe { kernels::matmul::tiled_f32(&stream, launch, &a_gpu, &b_gpu, &mut c_gpu, m, n, k)? };

    for (index, value) in (0..).zip(stream.clone_dtoh(&c_gpu)?) {
        let row = index / n;
        let column = index % n;
        let term =
            |i| f64::from(a[(row * k + i) as usize]) * f64::from(b[(i * n + column) as usize]);
        let expected: f64 = (0..k).map(term).sum();
        assert!(
            (f64::from(value) - expected).abs() < 1e-4,
            "({row}, {column}): {value}, not {expected}"
        );
    }
    println!("the {m}×{k} by {k}×{n} product matches the CPU");
    Ok(())
}
