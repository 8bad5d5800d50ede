//! The rows on candle's kernels, most of which are `extern "C"`.

use std::fs;

use crate::measure::{Bench, CANDLE, Work};
use crate::report::{faster, machine_code, memory, time};
use crate::{Result, add_comment, edit_kernel};

const DEFAULT_LIST: &str = "75 80 86 89 90 100 120";

pub fn cubins(bench: &Bench) -> Result {
    let work = bench.corpus(CANDLE, 2)?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    time("candle to cubins, 2 cores", ours, "nvcc", nvcc);
    memory(2, ours, nvcc);
    machine_code(&work, "cubins", "nvcc")
}

/// Rebuilds of the largest file alone.
pub fn edits(bench: &Bench) -> Result {
    let work = bench.corpus(CANDLE, 2)?;
    let quantized = work.keep_only("quantized.cu")?;
    work.run("cubins")?;
    let warm = work.run("cubins")?;
    edit_kernel(&quantized, "mul_mat_q4_0(", "if (ncols_x < 0) return;")?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    faster("quantized.cu unchanged, 2 cores", warm, "nvcc", nvcc);
    faster("one kernel edited in quantized.cu, 2 cores", ours, "nvcc", nvcc);
    machine_code(&work, "cubins", "nvcc")
}

/// The same edit, for the targets of the default list.
pub fn default_list(bench: &Bench) -> Result {
    let mut work = bench.corpus(CANDLE, 2)?;
    work.archs = DEFAULT_LIST;
    let quantized = work.keep_only("quantized.cu")?;
    work.run("portable")?;
    edit_kernel(&quantized, "mul_mat_q4_0(", "if (ncols_x < 0) return;")?;
    let ours = work.run("portable")?;
    let nvcc = work.run("nvcc-fatbins")?;
    faster("one kernel edited in quantized.cu, the default list, 2 cores", ours, "nvcc", nvcc);
    Ok(())
}

/// The same edit in a build that Cargo does not optimise, whose code need only mean the same as nvcc's.
pub fn debug_edits(bench: &Bench) -> Result {
    for (archs, name) in [("120", "sm_120"), (DEFAULT_LIST, "the default list")] {
        let mut work = bench.corpus(CANDLE, 16)?;
        work.archs = archs;
        let triple = || format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        work.variables.extend([
            ("OPT_LEVEL", "0".into()),
            ("HOST", triple()),
            ("TARGET", triple()),
        ]);
        let quantized = work.keep_only("quantized.cu")?;
        let tool = if archs == DEFAULT_LIST { "portable" } else { "fatbins" };
        work.run(tool)?;
        edit_kernel(&quantized, "mul_mat_q4_0(", "if (ncols_x < 0) return;")?;
        let what = format!(
            "one kernel edited in quantized.cu, a debug build for {name}, {} cores",
            work.cores
        );
        time(&what, work.run(tool)?, "nvcc", work.run("nvcc-fatbins")?);
    }
    Ok(())
}

pub fn wide(bench: &Bench) -> Result {
    if bench.cores < 16 {
        println!("candle to cubins, 16 cores: not run, on {} cores", bench.cores);
        return Ok(());
    }
    let work = bench.corpus(CANDLE, 16)?;
    let ours = work.run("cubins")?;
    let split = work.run("nvcc-split")?;
    let nvcc = work.run("nvcc")?;
    faster("candle to cubins, 16 cores", ours, "nvcc", nvcc);
    faster("candle to cubins, 16 cores", ours, "nvcc -split-compile=0", split);
    memory(16, ours, nvcc);
    machine_code(&work, "cubins", "nvcc")
}

pub fn fatbins(bench: &Bench) -> Result {
    let work = bench.corpus(CANDLE, 2)?;
    let compare = |what: &str, peer: &str| -> Result {
        let ours = work.run("fatbins")?;
        let theirs = work.run("cudaforge")?;
        faster(what, ours, peer, theirs);
        Ok(())
    };
    compare("candle to fatbins, 2 cores", "cudaforge to PTX")?;
    let ours = output_bytes(&work, "fatbins");
    let theirs = output_bytes(&work, "cudaforge");
    println!(
        "embedded bytes: {ours}, cudaforge {theirs}: {:.3} of its size",
        ours as f64 / theirs as f64
    );
    match gpu_runtime::context(0) {
        Ok(_) => {
            let ours = work.load("fatbins")?;
            let theirs = work.load("cudaforge")?;
            faster("first load of the corpus", ours, "cudaforge's PTX", theirs);
        }
        Err(error) => println!("first load of the corpus: not run: {error}"),
    }
    add_comment(&work.source("quantized.cu"))?;
    compare("a comment added to quantized.cu", "cudaforge")?;
    work.clean()?;
    compare("after a clean", "cudaforge")
}

fn output_bytes(work: &Work, tool: &str) -> u64 {
    let outputs = work.outputs(tool);
    outputs.iter().flat_map(fs::metadata).map(|file| file.len()).sum()
}
