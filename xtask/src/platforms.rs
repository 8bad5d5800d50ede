//! Runs the suite's core on other toolkits, and links for another processor.

use std::process::{Command, Stdio};

use crate::{Result, cargo, ours, run, target_dir, the_command};

/// Snapshots have one release's sizes and register counts, and the rest is about Cargo.
const NOT_THE_CORE: [&str; 2] = ["snapshots::", "downstream::"];
/// They are about NVRTC as the first choice, which it is only from CUDA 13 on.
const NOT_ON_CUDA_12: [&str; 2] =
    ["the_report_says_which_ran_and_why", "the_choice_changes_neither"];

/// NVIDIA's wheels for CUDA 12 have no nvcc, so that one comes from conda-forge.
pub fn toolkits() -> Result {
    let folder = target_dir().join("toolkits");
    let old = folder.join("cuda-12.9");
    if !old.join("bin/nvcc").exists() {
        let packages = [
            "cuda-version=12.9",
            "cuda-nvcc-impl",
            "cuda-cudart-static",
            "cuda-nvrtc",
            "libnvfatbin",
            "libnvptxcompiler-dev",
        ];
        let mut create = Command::new("micromamba");
        run(create
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&old)
            .args(packages))?;
    }
    let installed = the_command(&["toolkit", "install", "13"])
        .env("XDG_CACHE_HOME", &folder)
        .stderr(Stdio::inherit())
        .output()?;
    if !installed.status.success() {
        return Err("the newest CUDA 13 could not be installed".into());
    }
    let newest = String::from_utf8(installed.stdout)?.trim().into();
    for (toolkit, left_out) in [(old, &NOT_ON_CUDA_12[..]), (newest, &[])] {
        run(the_command(&["toolkit", "list"]).env("CUDA_PATH", &toolkit))?;
        let skips = NOT_THE_CORE.iter().chain(left_out).flat_map(|name| ["--skip", name]);
        run(ours("test")
            .args(["--test", "build", "--test", "gpu", "--"])
            .args(skips)
            .env("CUDA_PATH", &toolkit))?;
    }
    Ok(())
}

/// It needs `rustup target add aarch64-unknown-linux-gnu`, and Debian's g++-aarch64-linux-gnu.
pub fn cross() -> Result {
    const TRIPLE: &str = "aarch64-unknown-linux-gnu";
    const EM_AARCH64: [u8; 2] = 183u16.to_le_bytes();
    let mut build = cargo("build");
    build.args(["--package", "saxpy", "--package", "linking", "--target", TRIPLE]);
    run(build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"))?;
    let program = target_dir().join(TRIPLE).join("debug/saxpy");
    if std::fs::read(&program)?.get(18..20) != Some(&EM_AARCH64) {
        return Err(format!("{} is not for aarch64", program.display()).into());
    }
    run(the_command(&["inspect"]).arg(program))
}
