//! The rows on small sources that are written here.

use std::fs;

use crate::Result;
use crate::measure::{Bench, Cost, Work};
use crate::report::{faster, growth, time};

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

pub fn small(bench: &Bench) -> Result {
    let work = bench.work(2)?;
    write_kernels(&work, 32, 1)?;
    let cudaforge = work.run("cudaforge")?;
    time("32 small files, 2 cores", work.run("fatbins")?, "cudaforge", cudaforge);
    faster("32 small files by NVRTC, 2 cores", work.run("nvrtc")?, "cudaforge", cudaforge);
    Ok(())
}

pub fn scaling(bench: &Bench) -> Result {
    let cost = |files: usize, kernels: usize| -> Result<Cost> {
        let work = bench.work(2)?;
        write_kernels(&work, files, kernels)?;
        work.run("fatbins")
    };
    growth("files", cost(32, 1)?, cost(320, 1)?);
    growth("kernels in a file", cost(1, 100)?, cost(1, 1000)?);
    Ok(())
}
