//! Tunes a matrix product, and keeps the choices in `tuning.txt`, so a second run measures nothing. With
//! `verify`, it also checks the choices and the timer against a long measurement by the host's clock.

mod problem;
mod verify;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::half::f16;
use gpu_runtime::{Error, Launch, Module, Tuner};
use problem::{Problem, SIDE};

mod kernels {
    gpu_runtime::include_kernels!();
}

#[cfg(has_triton)]
mod with_triton {
    gpu_runtime::include_kernels!("with_triton");
}

type Failure = Box<dyn std::error::Error>;

fn main() -> Result<(), Failure> {
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error.into()),
    };
    let problem = Problem::new(&stream)?;
    let Problem { a, b, .. } = &problem;
    let cublas = problem.time_cublas(&stream)?;
    println!("{SIDE} × {SIDE} × {SIDE} on {}", stream.context().name()?);
    match cublas {
        Some(time) => println!("cuBLAS: {time:.1?}, {:.0} TFLOP/s", teraflops(time)),
        None => println!("cuBLAS was not found"),
    }

    static CUDA: &[&Module] = &[&kernels::cuda::MODULE];
    let in_cuda = |tile @ (m, n, k): (i32, i32, i32), c: &mut _| {
        let shared_bytes = 2 * (m * (k + 8) + k * (n + 8));
        let launch =
            Launch::new(grid(m, n), (m * n / 32) as u32).shared_memory(shared_bytes as u32);
        // SAFETY: the matrices are square, and every tile divides them.
        unsafe { kernels::cuda::gemm(&stream, launch, tile, a, b, c, SIDE, SIDE) }
    };
    let tiles = kernels::cuda::gemm::values();
    tune("CUDA C++ (M, N, K)", CUDA, tiles, in_cuda, &problem, cublas, &stream)?;

    #[cfg(has_triton)]
    {
        use with_triton::triton;
        static TRITON: &[&Module] = &[&triton::MODULE];
        let in_triton = |values @ (m, n, ..): (i32, i32, i32, i32, i32), c: &mut _| {
            // SAFETY: as above.
            unsafe { triton::gemm(&stream, Launch::grid(grid(m, n)), values, a, b, c, SIDE, SIDE) }
        };
        let name = "Triton (M, N, K, warps, stages)";
        tune(name, TRITON, triton::gemm::values(), in_triton, &problem, cublas, &stream)?;
    }
    Ok(())
}

fn grid(rows: i32, columns: i32) -> (u32, u32) {
    ((SIDE / columns) as u32, (SIDE / rows) as u32)
}

fn teraflops(time: Duration) -> f64 {
    2.0 * f64::from(SIDE).powi(3) / time.as_secs_f64() / 1e12
}

fn tune<C: Copy + PartialEq + Debug>(
    name: &'static str,
    modules: &'static [&'static Module],
    candidates: &[C],
    run: impl Fn(C, &mut CudaSlice<f16>) -> Result<(), Error> + Copy,
    problem: &Problem,
    cublas: Option<Duration>,
    stream: &Arc<CudaStream>,
) -> Result<(), Failure> {
    let mut c = problem.output(stream)?;
    let tuner = Tuner::new(name, modules).file("tuning.txt");
    let best = tuner.choose(stream, SIDE, candidates, &c, run)?;
    run(best, &mut c)?;
    problem.check(&stream.clone_dtoh(&c)?)?;

    println!("\n{name}");
    let trials = tuner.tuning(stream, SIDE).map_or(Vec::new(), |tuning| tuning.trials);
    for trial in &trials {
        let candidate = format!("{:?}", trial.candidate);
        match &trial.outcome {
            Ok(timing) => {
                let speed = teraflops(timing.median);
                let share =
                    |cublas| format!("{:>4.0}% of cuBLAS", 100.0 * speed / teraflops(cublas));
                println!(
                    "  {candidate:<22} {timing:>20} {speed:>4.0} TFLOP/s {}",
                    cublas.map_or(String::new(), share)
                );
            }
            Err(refusal) => println!("  {candidate:<22} skipped: {refusal}"),
        }
    }
    match trials.len() {
        0 => println!("  {best:?} was read from the file, and matches the CPU"),
        count => println!("  {best:?} is the best of {count}, and matches the CPU"),
    }
    if std::env::args().nth(1).as_deref() == Some("verify") {
        let times = verify::against_the_host_s_clock(stream, candidates, best, &mut |candidate| {
            run(candidate, &mut c)
        })?;
        verify::among_close_candidates(&times, &mut |close| {
            Tuner::new(name, modules).choose(stream, SIDE, close, &c, run)
        })?;
    }
    Ok(())
}
