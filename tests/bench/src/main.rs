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
    let chosen =
        ROWS.iter().filter(|(name, _)| args.is_empty() || args.iter().any(|arg| arg == name));
    chosen.into_iter().try_for_each(|(_, row)| row(&bench))
}

fn faster(what: &str, ours: Cost, peer: &str, theirs: Cost) {
    let (ours, theirs) = (ours.seconds, theirs.seconds);
    println!("{what}: {ours:.3} s, {peer} {theirs:.2} s: {:.2} times faster", theirs / ours);
}

fn write_kernels(work: &Work, files: usize, kernels: usize) -> Result {
    let kernel = |n| {
        format!(
            "extern \"C\" __global__ void k{n}(float a, const float* x, float* y, unsigned n) {{\n    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n    if (i < n) y[i] = a * x[i] + {n};\n}}\n"
        )
    };
    (0..files).try_for_each(|file| {
        Ok(fs::write(
            work.source(&format!("f{file}.cu")),
            (file * kernels..(file + 1) * kernels).map(kernel).collect::<String>(),
        )?)
    })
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
    let (ours, nvcc) = (work.run("cubins")?, work.run("nvcc")?);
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
    edit(&quantized, |text| {
        let (before, kernel) = text
            .split_once("void mul_mat_q4_0(")
            .or(text.split_once("mul_mat_q4_0("))
            .unwrap_or((text, ""));
        let name = &text[before.len()..text.len() - kernel.len()];
        format!("{before}{name}{}", kernel.replacen('{', "{ if (ncols_x < 0) return;", 1))
    })?;
    let ours = work.run("cubins")?;
    let nvcc = work.run("nvcc")?;
    faster("quantized.cu unchanged, 2 cores", warm, "nvcc", nvcc);
    faster("one kernel edited in quantized.cu, 2 cores", ours, "nvcc", nvcc);
    compare_machine_code(&work)
}

fn memory(cores: usize, ours: Cost, nvcc: Cost) {
    let [ours, nvcc] = [ours, nvcc].map(|cost| cost.peak_bytes as f64 / 1e6);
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
    let (ours, split, nvcc) = (work.run("cubins")?, work.run("nvcc-split")?, work.run("nvcc")?);
    faster("corpus to cubins, 16 cores", ours, "nvcc", nvcc);
    faster("corpus to cubins, 16 cores", ours, "nvcc -split-compile=0", split);
    memory(16, ours, nvcc);
    compare_machine_code(&work)
}

fn fatbins(bench: &Bench) -> Result {
    let work = bench.corpus(2)?;
    faster(
        "corpus to fatbins, 2 cores",
        work.run("fatbins")?,
        "cudaforge to PTX",
        work.run("cudaforge")?,
    );
    let bytes = |tool| {
        Ok::<_, std::io::Error>(
            work.outputs(tool)?.iter().flat_map(fs::metadata).map(|file| file.len()).sum::<u64>(),
        )
    };
    let (ours, theirs) = (bytes("fatbins")?, bytes("cudaforge")?);
    println!(
        "embedded bytes: {ours}, cudaforge {theirs}: {:.3} of its size",
        ours as f64 / theirs as f64
    );
    match gpu_runtime::context(0) {
        Ok(_) => faster(
            "first load of the corpus",
            work.load("fatbins")?,
            "cudaforge's PTX",
            work.load("cudaforge")?,
        ),
        Err(error) => println!("first load of the corpus: not run: {error}"),
    }
    edit(&work.source("quantized.cu"), |text| format!("// A comment.\n{text}"))?;
    faster(
        "a comment added to quantized.cu",
        work.run("fatbins")?,
        "cudaforge",
        work.run("cudaforge")?,
    );
    work.clean()?;
    faster("after a clean", work.run("fatbins")?, "cudaforge", work.run("cudaforge")?);
    Ok(())
}

fn scaling(bench: &Bench) -> Result {
    for (what, few, many) in
        [("files", (32, 1), (320, 1)), ("kernels in a file", (1, 100), (1, 1000))]
    {
        let [few, many] = [few, many].map(|(files, kernels)| {
            let work = bench.work(2)?;
            write_kernels(&work, files, kernels).and_then(|()| work.run("fatbins"))
        });
        let (few, many) = (few?, many?);
        let (time, memory) =
            (many.seconds / few.seconds, many.peak_bytes as f64 / few.peak_bytes as f64);
        println!(
            "ten times the {what}: {:.2} s to {:.2} s: {time:.1} times the time, {memory:.1} times the memory",
            few.seconds, many.seconds
        );
    }
    Ok(())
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
    let (ours, theirs) = (code("cubins")?, code("nvcc")?);
    let different: Vec<_> =
        theirs.iter().filter(|(name, code)| ours.get(*name) != Some(code)).collect();
    let is_equivalent = |(name, code): &&(&String, &Vec<u8>)| {
        ours.get(*name).is_some_and(|own| without_table_slots(own) == without_table_slots(code))
    };
    let others: Vec<_> =
        different.iter().filter(|kernel| !is_equivalent(kernel)).map(|(name, _)| name).collect();
    let (identical, equivalent) = (theirs.len() - different.len(), different.len() - others.len());
    println!(
        "machine code of {} kernels: {identical} identical to nvcc's, {equivalent} but for address-table slots; others: {others:?}",
        theirs.len()
    );
    Ok(())
}
