//! Times kernel builds for sm_90 beside cudaforge and plain nvcc. Arguments choose rows.
//!
//! The corpus is the 11 PTX files of candle-kernels, in `corpus` beside the executable. Each tool
//! runs in a process of its own, pinned to the row's cores, with an empty cache unless stated.

mod machine_code;
mod measure;
mod tools;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use machine_code::without_table_slots;
use measure::{Bench, Cost, Work};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

type Row = fn(&Bench) -> Result;

const ROWS: [(&str, Row); 6] = [
    ("small", small),
    ("cubins", cubins),
    ("edits", edits),
    ("wide", wide),
    ("fatbins", fatbins),
    ("scaling", scaling),
];

fn main() -> Result {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, tool] = &args[..]
        && flag == "--tool"
    {
        return tools::run(tool);
    }
    let bench = Bench::new()?;
    for (name, row) in ROWS {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            row(&bench)?;
        }
    }
    Ok(())
}

fn faster(what: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ours = ours.seconds;
    let theirs = theirs.seconds;
    println!("{what}: {ours:.3} s, {peer} {theirs:.2} s: {:.2} times faster", theirs / ours);
}

fn write_kernels(work: &Work, files: usize, kernels: usize) -> Result {
    let kernel = |n| {
        format!(
            "extern \"C\" __global__ void k{n}(float a, const float* x, \
             float* y, unsigned n) {{\n    \
             unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n    \
             if (i < n) y[i] = a * x[i] + {n};\n}}\n"
        )
    };
    for file in 0..files {
        let first = file * kernels;
        let source: String = (first..first + kernels).map(kernel).collect();
        fs::write(work.source(&format!("f{file}.cu")), source)?;
    }
    Ok(())
}

fn small(bench: &Bench) -> Result {
    let work = bench.work(2)?;
    write_kernels(&work, 32, 1)?;
    let cudaforge = work.run("cudaforge")?;
    faster("32 small files, 2 cores", work.run("fatbins")?, "cudaforge", cudaforge);
    faster("32 small files by NVRTC, 2 cores", work.run("nvrtc")?, "cudaforge", cudaforge);
    Ok(())
}

fn edit(file: &Path, change: impl Fn(&str) -> String) -> Result {
    let before = fs::read_to_string(file)?;
    let after = change(&before);
    if after == before {
        Err("the edit changed nothing".into())
    } else {
        Ok(fs::write(file, after)?)
    }
}

fn cubins(bench: &Bench) -> Result {
    let work = bench.corpus(2)?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    faster("corpus to cubins, 2 cores", ours, "nvcc", nvcc);
    memory(2, ours, nvcc);
    compare_machine_code(&work)
}

/// Rebuilds of the largest file alone.
fn edits(bench: &Bench) -> Result {
    let work = bench.corpus(2)?;
    let quantized = work.source("quantized.cu");
    for file in quantized.with_file_name("").read_dir()?.flatten().map(|entry| entry.path()) {
        if file != quantized && file.extension().is_some_and(|extension| extension == "cu") {
            fs::remove_file(file)?;
        }
    }
    work.run("cubins")?;
    let warm = work.run("cubins")?;
    edit(&quantized, with_one_kernel_changed)?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    faster("quantized.cu unchanged, 2 cores", warm, "nvcc", nvcc);
    faster("one kernel edited in quantized.cu, 2 cores", ours, "nvcc", nvcc);
    compare_machine_code(&work)
}

/// Puts a statement at the start of the body of `mul_mat_q4_0`.
fn with_one_kernel_changed(text: &str) -> String {
    let Some(start) = text.find("void mul_mat_q4_0(").or(text.find("mul_mat_q4_0(")) else {
        return text.to_owned();
    };
    let (before, kernel) = text.split_at(start);
    format!("{before}{}", kernel.replacen('{', "{ if (ncols_x < 0) return;", 1))
}

fn memory(cores: usize, ours: Cost, nvcc: Cost) {
    let ours = ours.peak_bytes as f64 / 1e6;
    let nvcc = nvcc.peak_bytes as f64 / 1e6;
    println!(
        "peak memory, {cores} jobs: {ours:.0} MB, nvcc {nvcc:.0} MB: {:.2} times as much",
        ours / nvcc
    );
}

fn wide(bench: &Bench) -> Result {
    if bench.cores < 16 {
        println!("corpus to cubins, 16 cores: not run, on {} cores", bench.cores);
        return Ok(());
    }
    let work = bench.corpus(16)?;
    let ours = work.run("cubins")?;
    let split = work.run("nvcc-split")?;
    let nvcc = work.run("nvcc")?;
    faster("corpus to cubins, 16 cores", ours, "nvcc", nvcc);
    faster("corpus to cubins, 16 cores", ours, "nvcc -split-compile=0", split);
    memory(16, ours, nvcc);
    compare_machine_code(&work)
}

fn fatbins(bench: &Bench) -> Result {
    let work = bench.corpus(2)?;
    let compare = |what: &str, peer: &str| -> Result {
        let ours = work.run("fatbins")?;
        let theirs = work.run("cudaforge")?;
        faster(what, ours, peer, theirs);
        Ok(())
    };
    compare("corpus to fatbins, 2 cores", "cudaforge to PTX")?;
    let ours = output_bytes(&work, "fatbins")?;
    let theirs = output_bytes(&work, "cudaforge")?;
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
    edit(&work.source("quantized.cu"), |text| format!("// A comment.\n{text}"))?;
    compare("a comment added to quantized.cu", "cudaforge")?;
    work.clean()?;
    compare("after a clean", "cudaforge")
}

fn output_bytes(work: &Work, tool: &str) -> Result<u64> {
    let outputs = work.outputs(tool)?;
    Ok(outputs.iter().flat_map(fs::metadata).map(|file| file.len()).sum())
}

fn scaling(bench: &Bench) -> Result {
    let cost = |files: usize, kernels: usize| -> Result<Cost> {
        let work = bench.work(2)?;
        write_kernels(&work, files, kernels)?;
        work.run("fatbins")
    };
    growth("files", cost(32, 1)?, cost(320, 1)?);
    growth("kernels in a file", cost(1, 100)?, cost(1, 1000)?);
    Ok(())
}

fn growth(what: &str, few: Cost, many: Cost) {
    let time = many.seconds / few.seconds;
    let memory = many.peak_bytes as f64 / few.peak_bytes as f64;
    println!(
        "ten times the {what}: {:.2} s to {:.2} s: \
         {time:.1} times the time, {memory:.1} times the memory",
        few.seconds, many.seconds
    );
}

/// Compares each kernel's instructions with plain nvcc's.
fn compare_machine_code(work: &Work) -> Result {
    let code = |tool| -> Result<BTreeMap<String, Vec<u8>>> {
        let mut kernels = BTreeMap::new();
        for path in work.outputs(tool)? {
            kernels.extend(machine_code::by_symbol(&fs::read(path)?)?);
        }
        Ok(kernels)
    };
    let ours = code("cubins")?;
    let theirs = code("nvcc")?;
    let mut identical = 0;
    let mut equivalent = 0;
    let mut others = Vec::new();
    for (name, code) in &theirs {
        match ours.get(name) {
            Some(own) if own == code => identical += 1,
            Some(own) if without_table_slots(own) == without_table_slots(code) => equivalent += 1,
            _ => others.push(name),
        }
    }
    println!(
        "machine code of {} kernels: {identical} identical to nvcc's, \
         {equivalent} but for address-table slots; others: {others:?}",
        theirs.len()
    );
    Ok(())
}
