//! The row on the five kernels of `others.rs` in `tests/kernel-bench`. It needs Cargo and the checkout.

use std::fs;
use std::path::Path;

use crate::measure::{Bench, Cost};
use crate::report::time;
use crate::{Result, edit};

const EDITS: usize = 5;

pub fn edits(bench: &Bench) -> Result {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let work = bench.work(2)?;
    let (in_rust, in_cuda) = (work.source("five/src/lib.rs"), work.source("five.cu"));
    fs::create_dir_all(work.source("five/src"))?;
    fs::copy(checkout.join("tests/kernel-bench/kernels/src/others.rs"), &in_rust)?;
    fs::copy(checkout.join("tests/kernel-bench/cuda/others.cu"), &in_cuda)?;
    let manifest = format!(
        "[package]\nname = 'five'\nedition = '2024'\n[dependencies]\ngpu-device.path = {:?}",
        checkout.join("gpu-runtime/device")
    );
    fs::write(work.source("five/Cargo.toml"), manifest)?;
    time("five kernels in Rust, first build", work.run("rust")?, "nvcc", work.run("nvcc")?);

    let mut ours = Vec::new();
    let mut nvcc = Vec::new();
    for _ in 0..EDITS {
        for source in [&in_rust, &in_cuda] {
            edit(source, |text| text.replacen("+ 0.01", "+ 0.011", 1))?;
        }
        ours.push(work.run("rust")?);
        nvcc.push(work.run("nvcc")?);
    }
    time("five kernels in Rust, one line edited", median(ours), "nvcc", median(nvcc));
    Ok(())
}

fn median(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}
