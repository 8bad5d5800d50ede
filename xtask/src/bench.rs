//! Builds and runs `tests/bench`, and times the rows that need Cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::{Result, cargo, output_of, package, pip_install, root, run, target_dir};

/// The packages of the inference corpus, each with the folder of its kernels.
const INFERENCE: [(&str, &str); 3] = [
    ("mistralrs-core", "src/cuda"),
    ("mistralrs-quant", "kernels"),
    ("mistralrs-paged-attn", "src/cuda"),
];

/// A source that has one of these in its path takes minutes, or is a stub.
const NOT_IN_INFERENCE: [&str; 6] =
    ["dummy", "marlin", "pagedattention", "flashinfer", "q_gemm", "gdn"];

/// candle builds these into a static library, and not into PTX.
const NOT_IN_CANDLE: [&str; 3] = ["mmq_gguf", "mmvq_gguf", "moe"];

/// The crates of the heavy corpus: the name and version, the folder in it, and what the copy is called.
const HEAVY_CRATES: [[&str; 4]; 6] = [
    ["candle-flash-attn", "0.11.1", "kernels", "flash"],
    ["sppark", "0.1.16", "sppark", "sppark"],
    ["blst", "0.3.17", "blst/src", "blst"],
    ["risc0-sys", "1.5.1", "", "risc0"],
    ["llama-cpp-sys-2", "0.1.161", "llama.cpp/ggml/include", "ggml/include"],
    ["llama-cpp-sys-2", "0.1.161", "llama.cpp/ggml/src", "ggml/src"],
];

/// Its wheels, in the same way. cuRAND and cuBLAS are only for their headers.
const HEAVY_WHEELS: [[&str; 4]; 3] = [
    ["nvidia-cutlass", "4.2.0.0", "cutlass_library/source", "cutlass"],
    ["nvidia-curand", "10.4.0.35", "nvidia/cu13/include", "headers"],
    ["nvidia-cublas", "13.1.0.3", "nvidia/cu13/include", "headers"],
];

/// Fills `dist/bench` with the program and the corpora, and gives that folder.
pub fn pack() -> Result<PathBuf> {
    // Unoptimised, as both libraries are when they run in a build script.
    run(cargo("build").args(["--package", "bench"]))?;
    let output = output_of(cargo("metadata").arg("--format-version=1"))?;
    let metadata: serde_json::Value = serde_json::from_str(&output)?;
    let candle = manifest_of("candle-kernels", &metadata).ok_or("candle-kernels is missing")?;

    let folder = root().join("dist/bench");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    copy_sources(&candle.with_file_name("src"), &folder.join("candle"), &NOT_IN_CANDLE)?;
    for (name, kernels) in INFERENCE {
        let sources = package::folder(name)?.join(kernels);
        copy_sources(&sources, &folder.join("inference").join(name), &NOT_IN_INFERENCE)?;
    }
    pack_heavy(&folder.join("heavy"))?;
    fs::copy(target_dir().join("debug/bench"), folder.join("bench"))?;
    Ok(folder)
}

fn pack_heavy(folder: &Path) -> Result {
    for [name, version, inside, copy] in HEAVY_CRATES {
        copy_sources(
            &package::folder_of_version(name, version)?.join(inside),
            &folder.join(copy),
            &[],
        )?;
    }
    for [name, version, inside, copy] in HEAVY_WHEELS {
        let unpacked = target_dir().join("wheels").join(format!("{name}-{version}"));
        if !unpacked.join(inside).exists() {
            pip_install(&unpacked, &format!("{name}=={version}"))?;
        }
        copy_sources(&unpacked.join(inside), &folder.join(copy), &[])?;
    }
    fs::copy(root().join("tests/bench/msm.cu"), folder.join("sppark/msm.cu"))?;
    Ok(())
}

/// Skips each source and folder that has one of `left_out` in its name. Headers beside them stay.
fn copy_sources(from: &Path, to: &Path, left_out: &[&str]) -> Result {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type()?.is_dir();
        if (is_folder || name.ends_with(".cu")) && left_out.iter().any(|word| name.contains(word)) {
            continue;
        }
        if is_folder {
            copy_sources(&entry.path(), &to.join(name), left_out)?;
        } else {
            fs::copy(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}

pub fn bench() -> Result {
    let rows: Vec<_> = std::env::args().skip(2).collect();
    let folder = pack()?;
    let target = target_dir();
    if rows == ["pack"] {
        println!("Copy {} to another machine, and run ./bench there.", folder.display());
        return Ok(());
    }
    let is_wanted = |name: &str| rows.is_empty() || rows.iter().any(|row| row == name);
    if is_wanted("instances") {
        instances(&target)?;
    }
    if is_wanted("crate") {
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
    new_crate(&folder, &format!("[build-dependencies]\n{dependency}"), "fn main() {}")?;
    build_seconds(&folder, "")
}

/// Builds of a template with 100 instances and with 1,000, and of their generated Rust alone.
fn instances(target: &Path) -> Result {
    const TEMPLATE: &str =
        "template <class T, int A, int B> __global__ void k(const T* x, T* y) { *y = *x * A + B; }";
    const LIBRARY: &str = "gpu_runtime::include_kernels!();";
    let folder = target.join("bench-instances");
    let dependencies = format!(
        "[dependencies]\ngpu-runtime.path = {:?}\n[build-dependencies]\ngpu-build.path = {:?}",
        root().join("gpu-runtime"),
        root().join("gpu-build")
    );
    let script = r#"fn main() -> Result<(), gpu_build::Error> {
        let mut build = gpu_build::Build::new();
        build.module("m", |m| m.file("k.cu").instances(include_str!("pattern")));
        build.archs("90").compile().map(drop)
    }"#;
    new_crate(&folder, &dependencies, script)?;
    fs::write(folder.join("k.cu"), TEMPLATE)?;
    let seconds = |tens: usize| -> Result<[f64; 2]> {
        let values: Vec<_> = (0..tens).map(|value| value.to_string()).collect();
        let pattern = format!("k<{{float,int}}, {{1,2,3,4,5}}, {{{}}}>", values.join(","));
        fs::write(folder.join("pattern"), pattern)?;
        Ok([build_seconds(&folder, LIBRARY)?, build_seconds(&folder, LIBRARY)?])
    };
    // This build compiles the dependencies.
    seconds(1)?;
    let few = seconds(10)?;
    let many = seconds(100)?;
    for (index, what) in ["the whole build", "the generated Rust"].into_iter().enumerate() {
        println!(
            "ten times the instances, {what}: {:.2} s to {:.2} s: {:.1} times the time",
            few[index],
            many[index],
            many[index] / few[index]
        );
    }
    Ok(())
}

fn new_crate(folder: &Path, dependencies: &str, script: &str) -> Result {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder.join("src"))?;
    let manifest =
        format!("[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n{dependencies}");
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("build.rs"), script)?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(())
}

/// `library` is written anew, so at least that is compiled.
fn build_seconds(folder: &Path, library: &str) -> Result<f64> {
    fs::write(folder.join("src/lib.rs"), library)?;
    let mut build = cargo("build");
    build.current_dir(folder).args(["--quiet", "--offline", "--target-dir=target"]);
    // Cargo compiles only path dependencies incrementally, which would make two builds unlike.
    build.env("CARGO_INCREMENTAL", "0").env("GPU_BUILD_CACHE_DIR", "off");
    let start = Instant::now();
    run(&mut build)?;
    Ok(start.elapsed().as_secs_f64())
}
