//! The rows on the kernels of mistral.rs, which are templates that host wrappers launch.

use std::fs;

use crate::measure::{Bench, Cost, INFERENCE, Work};
use crate::report::{cpu_time, faster, machine_code, memory, time};
use crate::{Result, add_comment, edit, edit_kernel};

/// A machine that has fewer uses all its own.
const CORES: usize = 16;
const SIX_TARGETS: &str = "80 86 89 90 100 120";

pub fn one_target(bench: &Bench) -> Result {
    let mut work = bench.corpus(INFERENCE, CORES)?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    cpu_time("26 files", ours, nvcc);
    time(&format!("26 files, {} cores", work.cores), ours, "nvcc", nvcc);
    memory(work.cores, ours, nvcc);
    machine_code(&work, "cubins", "nvcc")?;

    comments(&work, "cubins", nvcc)?;

    work.forget()?;
    work.archs = SIX_TARGETS;
    work.variables.push(("GPU_BUILD_ARCHS", "90-real".into()));
    cpu_time("six targets declared and one built", work.run("cubins")?, nvcc);
    Ok(())
}

pub fn six_targets(bench: &Bench) -> Result {
    let mut work = bench.corpus(INFERENCE, CORES)?;
    work.archs = SIX_TARGETS;
    let ours = work.run("both")?;
    let nvcc = work.run("nvcc-fatbins")?;
    cpu_time("26 files, six targets", ours, nvcc);
    memory(work.cores, ours, nvcc);
    machine_code(&work, "both", "nvcc-fatbins")
}

pub fn slowest(bench: &Bench) -> Result {
    let work = bench.corpus(INFERENCE, 2)?;
    let ops = work.keep_only("ops.cu")?;
    work.run("cubins")?;
    edit_kernel(&ops, "bitwise_and__kernel(", "if (N == 12345) return;")?;
    let ours = work.run("cubins")?;
    faster("one kernel edited in ops.cu, 2 cores", ours, "nvcc", work.run("nvcc")?);
    machine_code(&work, "cubins", "nvcc")
}

/// The same files with their host code.
pub fn library(bench: &Bench) -> Result {
    let work = bench.corpus(INFERENCE, CORES)?;
    let ours = work.run("library")?;
    let nvcc = work.run("nvcc-objects")?;
    cpu_time("26 files as a library", ours, nvcc);
    time(&format!("26 files as a library, {} cores", work.cores), ours, "nvcc", nvcc);
    comments(&work, "library", nvcc)
}

/// One above the code changes what `__LINE__` stands for, which half of the files use to report errors.
fn comments(work: &Work, tool: &str, nvcc: Cost) -> Result {
    for source in work.sources() {
        edit(&source, |text| format!("{text}\n// A comment.\n"))?;
    }
    cpu_time("a comment added at the end of each", work.run(tool)?, nvcc);
    work.sources().iter().try_for_each(|source| add_comment(source))?;
    cpu_time("a comment added at the start of each", work.run(tool)?, nvcc);
    Ok(())
}

/// `cargo xtask shared` starts the store, and names its sccache in this variable.
pub fn shared(bench: &Bench) -> Result {
    let Ok(sccache) = std::env::var("BENCH_SCCACHE") else {
        println!("a second checkout, with a shared store: not run. Use `cargo xtask shared`");
        return Ok(());
    };
    let build = |wrapper: &str| -> Result<_> {
        let mut work = bench.corpus(INFERENCE, CORES)?;
        work.variables.push(("GPU_BUILD_WRAPPER", wrapper.into()));
        let cost = work.run("cubins")?;
        Ok((
            cost,
            work.outputs("cubins").iter().map(fs::read).collect::<std::io::Result<Vec<_>>>()?,
        ))
    };
    let (cold, expected) = build("off")?;
    let (filling, first) = build(&sccache)?;
    let (served, second) = build(&sccache)?;
    if first != expected || second != expected {
        return Err("the store changed the images".into());
    }
    time("26 files, filling a shared store", filling, "cold", cold);
    faster("26 files in a second checkout, from that store", served, "cold", cold);
    Ok(())
}
