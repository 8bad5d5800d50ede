//! Each example matches its CPU reference: as built, with machine code alone, and with PTX alone.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_runtime::cudarc::driver::CudaStream;

use crate::stdout_of;

gpu_tests!(saxpy, reduce, matmul, mandelbrot, hopper: Exactly(9), jit, cpu_fallback, linking, thrust: AtLeast(8));

fn run(example: &str) -> Outcome {
    let folder = tempfile::tempdir()?;
    // The point of that one is to give the driver PTX.
    let without_jit = Some("CUDA_DISABLE_PTX_JIT").filter(|_| example != "jit");
    // Linked machine code has no PTX.
    let only_jit = Some("CUDA_FORCE_PTX_JIT").filter(|_| example != "linking");
    for variable in [None, without_jit, only_jit] {
        // A bundle has the examples built already.
        let mut command = match std::env::var_os("GPU_BUILD_EXAMPLES") {
            Some(built) => Command::new(Path::new(&built).join(example)),
            None => {
                let mut cargo = Command::new(env!("CARGO"));
                cargo.args([
                    "run",
                    "--quiet",
                    "--manifest-path",
                    concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml"),
                    "--package",
                    example,
                ]);
                cargo.env("CUDA_PATH", env!("GPU_BUILD_CUDA_ROOT"));
                cargo
            }
        };
        command
            .current_dir(&folder)
            .envs(variable.map(|name| (name, "1")))
            .env("CUDA_CACHE_DISABLE", "1");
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

examples!(saxpy reduce matmul mandelbrot hopper jit cpu_fallback linking thrust);
