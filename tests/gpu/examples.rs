//! Each example matches its CPU reference: as built, with machine code alone, and with PTX alone.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_runtime::cudarc::driver::CudaStream;

use crate::stdout_of;

gpu_tests! {
    saxpy,
    reduce,
    matmul,
    mandelbrot,
    hopper: Exactly(9),
    jit,
    cpu_fallback,
    linking,
    thrust: AtLeast(8),
    rust_kernels,
    ray_tracer,
    tensor_cores: AtLeast(8),
    any_gpu: AtLeast(8),
    tuning: AtLeast(8),
}

fn command_for(example: &str) -> Command {
    // A bundle has the examples built already.
    if let Some(built) = std::env::var_os("GPU_BUILD_EXAMPLES") {
        return Command::new(Path::new(&built).join(example));
    }
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--manifest-path", manifest, "--package", example]);
    cargo.env("CUDA_PATH", env!("GPU_BUILD_CUDA_ROOT"));
    cargo
}

fn run(example: &str) -> Outcome {
    let mut variables = vec![None];
    // The point of `jit` is to give the driver PTX.
    if example != "jit" {
        variables.push(Some("CUDA_DISABLE_PTX_JIT"));
    }
    // Linked machine code has no PTX.
    if example != "linking" {
        variables.push(Some("CUDA_FORCE_PTX_JIT"));
    }
    let folder = tempfile::tempdir()?;
    for variable in variables {
        let mut command = command_for(example);
        command.current_dir(&folder).env("CUDA_CACHE_DISABLE", "1");
        if let Some(name) = variable {
            command.env(name, "1");
        }
        assert_has(stdout_of(&mut command)?, &["matches the CPU"]);
    }
    Ok(())
}

macro_rules! examples {
    ($($name:ident)*) => {$(
        fn $name(_: &Arc<CudaStream>) -> Outcome {
            run(&stringify!($name).replace('_', "-"))
        }
    )*};
}

examples!(saxpy reduce matmul mandelbrot hopper jit cpu_fallback linking thrust rust_kernels ray_tracer tensor_cores any_gpu);

fn tuning(_: &Arc<CudaStream>) -> Outcome {
    let folder = tempfile::tempdir()?;
    let run = || stdout_of(command_for("tuning").current_dir(&folder));
    let first = run()?;
    assert_has(&first, &["is the best of 12, and matches the CPU"]);
    let second = run()?;
    assert_eq!(
        second.matches("read from the file, and matches the CPU").count(),
        first.matches("is the best of").count()
    );
    Ok(())
}
