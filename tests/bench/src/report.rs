//! Prints one line for each figure.

use std::collections::HashMap;
use std::fs;

use crate::measure::{Cost, Work};
use crate::{Result, machine_code};

pub fn faster(what: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ours = ours.seconds;
    let theirs = theirs.seconds;
    println!("{what}: {ours:.3} s, {peer} {theirs:.2} s: {:.2} times faster", theirs / ours);
}

pub fn time(what: &str, ours: Cost, peer: &str, theirs: Cost) {
    share(what, ours.seconds, peer, theirs.seconds);
}

pub fn cpu_time(what: &str, ours: Cost, nvcc: Cost) {
    share(&format!("{what}, CPU time"), ours.cpu_seconds, "nvcc", nvcc.cpu_seconds);
}

fn share(what: &str, ours: f64, peer: &str, theirs: f64) {
    println!("{what}: {ours:.2} s, {peer} {theirs:.2} s: {:.2} times its time", ours / theirs);
}

pub fn memory(cores: usize, ours: Cost, nvcc: Cost) {
    let ours = ours.peak_bytes as f64 / 1e6;
    let nvcc = nvcc.peak_bytes as f64 / 1e6;
    println!(
        "peak memory, {cores} jobs: {ours:.0} MB, nvcc {nvcc:.0} MB: {:.2} times as much",
        ours / nvcc
    );
}

pub fn growth(what: &str, few: Cost, many: Cost) {
    let time = many.seconds / few.seconds;
    let memory = many.peak_bytes as f64 / few.peak_bytes as f64;
    println!(
        "ten times the {what}: {:.2} s to {:.2} s: \
         {time:.1} times the time, {memory:.1} times the memory",
        few.seconds, many.seconds
    );
}

/// Compares each kernel's instructions with plain nvcc's, for each target. Symbols play no part, since
/// those with internal linkage are named after the source's path.
pub fn machine_code(work: &Work, ours: &str, nvcc: &str) -> Result {
    for arch in work.archs.split(' ') {
        let kernels = |tool| -> Result<Vec<(String, Vec<u8>)>> {
            let mut kernels = Vec::new();
            for path in work.outputs(tool) {
                let name = path.to_string_lossy();
                let is_for_arch = work.archs == arch || name.contains(&format!("_{arch}."));
                if name.ends_with(".cubin") && is_for_arch {
                    kernels.extend(machine_code::by_symbol(&fs::read(path)?)?);
                }
            }
            Ok(kernels)
        };
        let mut unmatched = HashMap::<_, usize>::new();
        for (_, code) in kernels(ours)? {
            *unmatched.entry(code).or_default() += 1;
        }
        let theirs = kernels(nvcc)?;
        let mut others = Vec::new();
        for (name, code) in &theirs {
            match unmatched.get_mut(code) {
                Some(count @ 1..) => *count -= 1,
                _ => others.push(format!("{name:.60}")),
            }
        }
        let identical = theirs.len() - others.len();
        println!(
            "machine code of {} kernels for sm_{arch}: {identical} identical to nvcc's; others: {others:?}",
            theirs.len()
        );
    }
    Ok(())
}
