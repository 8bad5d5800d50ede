//! Tests that launch on an AMD GPU and compare with the CPU. `cargo xtask amd` runs them, on the emulator if need be.

#[path = "../../src/allocations.rs"]
mod allocations;
#[path = "../../../examples/rust-kernels/src/check.rs"]
mod example;
mod hip;
mod languages;
mod ordering;
#[path = "../../gpu/rust.rs"]
mod rust;
#[path = "../../gpu/rust_owners.rs"]
mod rust_owners;
mod scenarios;
mod selection;
mod vendor;

use std::process::ExitCode;

use amd_tests::kernels;
use gpu_runtime::Launch;
use libtest_mimic::Arguments;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

fn one_thread() -> Launch {
    Launch::new(1, 1)
}

fn main() -> ExitCode {
    if let Ok(name) = std::env::var(scenarios::VARIABLE) {
        scenarios::run(&name).unwrap();
        return ExitCode::SUCCESS;
    }
    let files = [
        hip::trials,
        languages::trials,
        ordering::trials,
        rust::trials,
        rust_owners::trials,
        scenarios::trials,
        selection::trials,
    ];
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, files.iter().flat_map(|trials| trials()).collect()).exit_code()
}
