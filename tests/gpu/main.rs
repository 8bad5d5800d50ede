//! Tests that launch kernels and compare with the CPU.
mod arguments;
mod clusters;
mod examples;
mod launches;
mod loading;
mod names;
mod ordering;
mod routes;
mod streams;

use std::process::{Command, ExitCode};

use gpu_build_tests::harness::{self, Outcome};
use gpu_runtime::Launch;

#[global_allocator]
static ALLOCATOR: gpu_build_tests::allocations::Counting = gpu_build_tests::allocations::Counting;

/// Names the scenario that a child process is to run.
const SCENARIO: &str = "GPU_BUILD_TEST_SCENARIO";

fn one_thread() -> Launch {
    Launch::new(1, 1)
}

/// Runs one of `loading::scenario`'s cases in a process of its own, and gives what it printed.
fn in_fresh_process(
    scenario: &str,
    variables: &[(&str, &str)],
) -> Result<String, Box<dyn std::error::Error>> {
    let mut command = Command::new(std::env::current_exe()?);
    stdout_of(command.env(SCENARIO, scenario).envs(variables.iter().copied()))
}

fn stdout_of(command: &mut Command) -> Result<String, Box<dyn std::error::Error>> {
    let output = command.output()?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() {
        Ok(stdout)
    } else {
        Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status).into())
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    if let Ok(name) = std::env::var(SCENARIO) {
        let outcome: Outcome = loading::scenario(&name);
        return outcome.map(|()| ExitCode::SUCCESS);
    }
    Ok(harness::main([
        arguments::trials(),
        names::trials(),
        launches::trials(),
        clusters::trials(),
        streams::trials(),
        ordering::trials(),
        loading::trials(),
        routes::trials(),
        examples::trials(),
    ]))
}
