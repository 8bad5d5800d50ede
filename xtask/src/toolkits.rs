//! Runs tests on each CUDA release that the README names.

use std::path::{Path, PathBuf};

use crate::{Result, conda_install, ours, output_of, run, target_dir, the_command};

/// The newest 13.x. It is installed with the compiler for CUDA Tile.
const NEWEST: &str = "13";
const RELEASES: [&str; 6] = ["12.4", "12.6", "12.8", "12.9", "13.0", NEWEST];

/// These are about Cargo, rustc, LLVM, Python, AMD, the cache's files, the examples' builds or the build script's own logic, and snapshots
/// have one release's figures.
const NOT_THE_CORE: [&str; 20] = [
    "amd::",
    "cache::",
    "cudarc::",
    "declarations::rust_calls",
    "downstream::",
    "editor::clangd_finds_no_error_in_the_examples",
    "faults::",
    "git::",
    "llvm::",
    "rebuilds::",
    "rust::bundles::",
    "rust::errors::",
    "rust::outer_cargo::",
    "script::",
    "snapshots::",
    "traced::hip",
    "traced::rust",
    "traced::triton",
    "triton_files::",
    "tutorial::",
];
/// These are about what a source means, and run on the plain route too.
const ON_BOTH_ROUTES: [&str; 6] =
    ["declarations::", "flags::", "layouts::", "linking::", "templates::", "types::"];
const README_EXAMPLE: &str = "downstream::the_readme_s_example";

/// Goes on after a failure, and names every release that had one.
pub fn toolkits() -> Result {
    let mut releases: Vec<_> = std::env::args().skip(2).collect();
    if releases.is_empty() {
        releases = RELEASES.map(String::from).to_vec();
    }
    let mut failed = Vec::new();
    for release in &releases {
        let toolkit = install(release)?;
        println!("== CUDA {release} in {}", toolkit.display());
        let test = || {
            let mut command = ours("test");
            command.env("CUDA_PATH", &toolkit).args(["--no-fail-fast", "--test", "build"]);
            command
        };
        let skips = || NOT_THE_CORE.iter().flat_map(|name| ["--skip", name]);
        let core = run(test().args(["--test", "gpu", "--"]).args(skips()));
        let example = run(test().arg(README_EXAMPLE));
        let plain =
            run(test().arg("--").args(ON_BOTH_ROUTES).args(skips()).env("GPU_BUILD_PLAIN", "1"));
        if core.is_err() || plain.is_err() || example.is_err() {
            failed.push(release);
        }
    }
    if !failed.is_empty() {
        return Err(format!("the tests failed on CUDA {failed:?}").into());
    }
    println!("The tests pass on CUDA {}.", releases.join(", "));
    Ok(())
}

/// Installs a release into the target folder, unless it is there. NVIDIA's wheels for CUDA 12 have
/// no nvcc, so those releases come from conda-forge.
fn install(release: &str) -> Result<PathBuf> {
    let folder = target_dir().join("toolkits");
    if !release.starts_with("12.") {
        return install_wheels(release, &folder);
    }
    let prefix = folder.join(format!("cuda-{release}"));
    if !prefix.join("bin/nvcc").exists() {
        let version = format!("cuda-version={release}");
        let mut packages = vec![
            &*version,
            "cuda-nvcc-impl",
            "cuda-cudart-static",
            "cuda-driver-dev",
            "cuda-nvrtc-dev",
            "libnvfatbin",
        ];
        // Earlier releases have this library in the package of nvcc.
        if release == "12.9" {
            packages.push("libnvptxcompiler-dev");
        }
        conda_install(&prefix, &packages)?;
    }
    Ok(prefix)
}

/// Installs a managed toolkit below this folder, and gives its root.
pub fn install_wheels(release: &str, folder: &Path) -> Result<PathBuf> {
    let mut install = the_command(&["toolkit", "install", release]);
    if release == NEWEST {
        install.args(["--with", "tileiras"]);
    }
    Ok(output_of(install.env("XDG_CACHE_HOME", folder))?.trim().into())
}
