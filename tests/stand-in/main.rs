//! Real launchers against a stand-in for the driver, which records what it is asked to do.
//!
//! No kernel runs here, so these are not GPU tests. They show what reaches the driver, and `gpu`
//! shows that a GPU then does the right thing. They never use a real driver, even if there is one.

mod arguments;
mod attributes;
mod buffers;
mod capture;
mod contexts;
mod contracts;
mod driver_faults;
mod generic;
mod globals;
mod harness;
#[cfg(has_rust)]
mod history;
mod images;
mod machine;
mod occupancy;
mod ordering;
#[cfg(has_rust)]
mod programs;
mod refusals;
#[cfg(has_rust)]
mod rust;
mod shapes;
#[cfg(has_rust)]
mod tiles;
#[cfg(has_triton)]
mod triton;
mod tuning;
mod unusual_gpus;
mod warm;

use std::process::ExitCode;

use gpu_build_tests::allocations::Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() -> ExitCode {
    harness::main([
        arguments::cases(),
        generic::cases(),
        shapes::cases(),
        attributes::cases(),
        occupancy::cases(),
        ordering::cases(),
        capture::cases(),
        contexts::cases(),
        images::cases(),
        globals::cases(),
        refusals::cases(),
        driver_faults::cases(),
        contracts::cases(),
        unusual_gpus::cases(),
        warm::cases(),
        #[cfg(has_rust)]
        rust::cases(),
        #[cfg(has_rust)]
        tiles::cases(),
        #[cfg(has_rust)]
        programs::cases(),
        #[cfg(has_triton)]
        triton::cases(),
        tuning::cases(),
    ])
}
