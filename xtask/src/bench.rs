//! Builds and runs `tests/bench`, and times the compiling of gpu-build itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::{Result, cargo, root, run};

pub fn bench() -> Result {
    let rows: Vec<_> = std::env::args().skip(2).collect();
    // Unoptimised, as both libraries are when they run in a build script.
    run(cargo("build").args(["--package", "bench"]))?;
    let output = cargo("metadata").arg("--format-version=1").output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let candle = manifest_of("candle-kernels", &metadata).ok_or("candle-kernels is missing")?;
    let target = PathBuf::from(metadata["target_directory"].as_str().ok_or("no target folder")?);

    let folder = root().join("dist/bench");
    fs::create_dir_all(folder.join("corpus"))?;
    fs::copy(target.join("debug/bench"), folder.join("bench"))?;
    for file in candle.with_file_name("src").read_dir()?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if name.contains(".cu") && !name.starts_with("mmvq") {
            fs::copy(file.path(), folder.join("corpus").join(name))?;
        }
    }
    if rows == ["pack"] {
        println!("Copy {} to another machine, and run ./bench there.", folder.display());
        return Ok(());
    }
    if rows.is_empty() || rows.iter().any(|row| row == "crate") {
        let dependency = format!("gpu-build.path = {:?}", root().join("gpu-build"));
        let ours = compile_seconds(&dependency, &target)?;
        let theirs = compile_seconds("cudaforge = \"=0.1.6\"", &target)?;
        println!(
            "compiling the crate: gpu-build {ours:.1} s, cudaforge {theirs:.1} s: \
             {:.2} times its time",
            ours / theirs
        );
    }
    run(Command::new(folder.join("bench")).args(rows))
}

fn manifest_of(name: &str, metadata: &serde_json::Value) -> Option<PathBuf> {
    let packages = metadata["packages"].as_array()?;
    let package = packages.iter().find(|package| package["name"] == name)?;
    package["manifest_path"].as_str().map(PathBuf::from)
}

/// A cold build of a crate whose only content is this build dependency.
fn compile_seconds(dependency: &str, target: &Path) -> Result<f64> {
    let folder = target.join("bench-crate");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("src"))?;
    let manifest = format!(
        "[package]\nname = 'empty'\nedition = '2024'\n\
         [workspace]\n[build-dependencies]\n{dependency}\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("build.rs"), "fn main() {}")?;
    fs::write(folder.join("src/lib.rs"), "")?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let mut build = cargo("build");
    build.current_dir(&folder).args(["--quiet", "--offline", "--target-dir=target"]);
    // Cargo compiles only path dependencies incrementally, which would make the two builds unlike.
    build.env("CARGO_INCREMENTAL", "0");
    let start = Instant::now();
    run(&mut build)?;
    Ok(start.elapsed().as_secs_f64())
}
