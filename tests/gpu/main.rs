//! Tests that launch kernels and compare with the CPU.

mod arguments;
mod clusters;
mod contracts;
mod examples;
mod foreign;
mod generic;
mod launches;
mod loading;
mod names;
mod ordering;
#[cfg(has_rust)]
mod races;
mod routes;
#[cfg(has_rust)]
mod rust;
#[cfg(has_rust)]
mod rust_nvidia;
#[cfg(has_rust)]
mod rust_owners;
#[cfg(has_rust)]
mod rust_panics;
#[cfg(has_rust)]
mod rust_tensor;
mod scenarios;
mod streams;
#[cfg(has_tile)]
mod tile;
#[cfg(has_triton)]
mod triton;
mod tuning;

use std::process::{Command, ExitCode};
use std::sync::Arc;

use gpu_build_tests::harness::{self, Outcome};
use gpu_runtime::cudarc::driver::{CudaStream, sys};
use gpu_runtime::{Error, Launch};

/// The names that differ between the vendors, for the files that `tests/amd` includes too.
#[cfg(has_rust)]
mod vendor {
    pub use gpu_build_tests::gpu_tests;
    pub use gpu_build_tests::harness::{Outcome, assert_has};
    pub use gpu_build_tests::rust::{features, random};

    pub type Stream = std::sync::Arc<super::CudaStream>;
}

#[global_allocator]
static ALLOCATOR: gpu_build_tests::allocations::Counting = gpu_build_tests::allocations::Counting;

fn one_thread() -> Launch {
    Launch::new(1, 1)
}

/// Captures the launches, and replays them once.
fn as_graph(stream: &Arc<CudaStream>, launch: impl FnOnce() -> Result<(), Error>) -> Outcome {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    launch()?;
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    Ok(stream.end_capture(flags)?.ok_or("nothing was captured")?.launch()?)
}

/// What the command printed. If it fails, the error has all of its output.
fn stdout_of(command: &mut Command) -> Result<String, Box<dyn std::error::Error>> {
    let output = command.output()?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        Ok(stdout)
    } else {
        Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status).into())
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    if let Ok(name) = std::env::var(scenarios::VARIABLE) {
        scenarios::run(&name)?;
        return Ok(ExitCode::SUCCESS);
    }
    Ok(harness::main([
        arguments::trials(),
        names::trials(),
        generic::trials(),
        contracts::trials(),
        foreign::trials(),
        launches::trials(),
        clusters::trials(),
        streams::trials(),
        ordering::trials(),
        loading::trials(),
        routes::trials(),
        #[cfg(has_rust)]
        rust::trials(),
        #[cfg(has_rust)]
        rust_nvidia::trials(),
        #[cfg(has_rust)]
        rust_owners::trials(),
        #[cfg(has_rust)]
        rust_panics::trials(),
        #[cfg(has_rust)]
        rust_tensor::trials(),
        #[cfg(has_rust)]
        races::trials(),
        #[cfg(not(has_rust))]
        harness::not_built("rust"),
        #[cfg(has_triton)]
        triton::trials(),
        #[cfg(not(has_triton))]
        harness::not_built("triton"),
        #[cfg(has_tile)]
        tile::trials(),
        #[cfg(not(has_tile))]
        harness::not_built("tile"),
        tuning::trials(),
        examples::trials(),
    ]))
}
