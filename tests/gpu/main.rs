//! Tests that launch kernels and compare with the CPU.

mod arguments;
mod clusters;
mod examples;
mod generic;
mod launches;
mod loading;
mod names;
mod ordering;
mod routes;
#[cfg(has_rust)]
mod rust;
#[cfg(has_rust)]
mod rust_panics;
mod scenarios;
mod streams;

use std::process::{Command, ExitCode};

use gpu_build_tests::harness;
use gpu_runtime::Launch;

#[global_allocator]
static ALLOCATOR: gpu_build_tests::allocations::Counting = gpu_build_tests::allocations::Counting;

fn one_thread() -> Launch {
    Launch::new(1, 1)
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
        launches::trials(),
        clusters::trials(),
        streams::trials(),
        ordering::trials(),
        loading::trials(),
        routes::trials(),
        #[cfg(has_rust)]
        rust::trials(),
        #[cfg(has_rust)]
        rust_panics::trials(),
        #[cfg(not(has_rust))]
        vec![harness::gpu_trial("rust".into(), harness::Needs::Tool(false), |_| {
            Err("needs LLVM".into())
        })],
        examples::trials(),
    ]))
}
