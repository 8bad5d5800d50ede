//! Runs the readers under libFuzzer, on stable Rust, starting from what real compilers write.

use std::process::Command;

use crate::{Result, cargo, ours, run, target_dir};

/// The coverage that libFuzzer steers by, and the overflow checks that a build script has.
const FLAGS: &str = "-Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares \
    -Cdebug-assertions -Copt-level=2";

pub fn fuzz() -> Result {
    let mut args = std::env::args().skip(2);
    let seconds: u32 = args.next().map_or(Ok(180), |seconds| seconds.parse())?;
    let chosen: Vec<_> = args.collect();
    let folder = target_dir().join("fuzz");
    let corpus = folder.join("corpus");
    run(ours("test").args(["--test", "build", "readers::"]).env("GPU_BUILD_TEST_CORPUS", &corpus))?;
    // With a target named, the flags do not reach build scripts.
    let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut build = cargo("build");
    build.args(["--package", "fuzz", "--target", &triple, "--target-dir"]).arg(&folder);
    run(build.env("RUSTFLAGS", FLAGS).env("CARGO_INCREMENTAL", "0"))?;
    let mut readers: Vec<_> = corpus
        .read_dir()?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    readers.sort();
    if let Some(unknown) = chosen.iter().find(|name| !readers.contains(name)) {
        return Err(format!("`{unknown}` is not one of the readers: {}", readers.join(", ")).into());
    }
    for reader in readers.iter().filter(|reader| chosen.is_empty() || chosen.contains(reader)) {
        println!("== {reader}");
        let mut fuzzer = Command::new(folder.join(&triple).join("debug/fuzz"));
        fuzzer.env("FUZZ_READER", reader).arg(corpus.join(reader));
        fuzzer.arg(format!("-artifact_prefix={}/{reader}-", folder.display()));
        fuzzer.arg(format!("-max_total_time={seconds}"));
        fuzzer.args(["-timeout=10", "-verbosity=0", "-print_final_stats=1"]);
        run(&mut fuzzer)?;
    }
    Ok(())
}
