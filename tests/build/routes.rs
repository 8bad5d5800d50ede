//! Builds the kernels of each route through LLVM, and tells the tests which tools there are.

use std::path::Path;
use std::process::Command;

use gpu_build::{Build, Error, Module};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Sets `has_<name>` if the tool is there. CI requires every one.
fn found(name: &str, outcome: std::result::Result<(), String>) -> Result<()> {
    println!("cargo::rustc-check-cfg=cfg(has_{name})");
    println!("cargo::rerun-if-env-changed=GPU_BUILD_REQUIRE_TOOLS");
    match outcome {
        Ok(()) => println!("cargo::rustc-cfg=has_{name}"),
        Err(reason) if std::env::var_os("GPU_BUILD_REQUIRE_TOOLS").is_some() => {
            return Err(reason.into());
        }
        Err(reason) => println!(
            "cargo::warning=skipping tests: {}",
            reason.split(" Tried").next().unwrap_or_default()
        ),
    }
    Ok(())
}

fn optional(name: &str, build: &mut Build) -> Result<()> {
    match build.compile() {
        Err(error @ Error::NotFound { .. }) => found(name, Err(error.to_string())),
        other => found(name, other.map(|_| Ok(()))?),
    }
}

fn math(module: &mut Module) -> &mut Module {
    module
        .file("routes/math.ll")
        .link_bitcode("routes/helpers.ll")
        .signature("apply", "x: *const f32, y: *mut f32, n: u32")
}

pub fn build() -> Result<()> {
    optional(
        "llvm",
        Build::new()
            .name("ir")
            .archs("75;90")
            .module("by_llvm", math)
            .module("by_llvm_ftz", |m| math(m).ftz(true))
            .module("by_llvm_fast", |m| math(m).fast_math(true))
            .module("by_llvm_unoptimised", |m| math(m).opt_level(0))
            .module("by_libnvvm", |m| math(m).libnvvm(true))
            .module("by_libnvvm_ftz", |m| math(m).libnvvm(true).libnvvm_options("-opt=0 -ftz=1"))
            .module("in_process", |m| {
                math(m).nvptxcompiler(true).nvfatbin(true).section(".nv_fatbin")
            }),
    )?;
    optional("rust", crate::rust::configure(&mut Build::new()))?;
    optional("triton", crate::triton::configure(&mut Build::new()))?;
    let mut mlir = Build::new();
    mlir.name("mlir").archs("75;80;90");
    for name in ["grid", "launch", "launches", "vector", "vectors"] {
        mlir.file(format!("routes/{name}.mlir"));
    }
    mlir.module("async_copy", |m| m.file("routes/async_copy.mlir").min_arch("80"));
    mlir.module("hopper", |m| m.file("routes/hopper.mlir").archs("90"));
    optional("mlir", &mut mlir)?;
    optional("hip", Build::new().name("hip").archs("gfx90a").file("routes/wave.hip"))?;

    let on_path =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let mut debian_s: Vec<_> = std::fs::read_dir("/usr/lib")
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("llvm-"))
        .map(|entry| entry.path().join("bin"))
        .collect();
    debian_s.sort();
    let tools =
        debian_s.into_iter().rev().chain(on_path).find(|dir| dir.join("llvm-readelf").exists());
    println!("cargo::rustc-env=LLVM_TOOLS={}", tools.as_deref().unwrap_or(Path::new("")).display());
    found("llvm_tools", tools.map(drop).ok_or("llvm-readelf was not found.".into()))?;

    let clangd = ["clangd-22", "clangd"]
        .into_iter()
        .find(|name| Command::new(name).arg("--version").output().is_ok());
    println!("cargo::rustc-env=CLANGD={}", clangd.unwrap_or_default());
    found("clangd", clangd.map(drop).ok_or("clangd was not found.".into()))?;
    let nvdisasm = Command::new("nvdisasm").arg("--version").output();
    found("nvdisasm", nvdisasm.map(drop).map_err(|_| "nvdisasm is not on PATH.".into()))?;

    // Many containers forbid it, so it is never required.
    println!("cargo::rustc-check-cfg=cfg(has_mounts)");
    let mut mount = Command::new("unshare");
    mount.args(["--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "routes"]);
    if mount.output().is_ok_and(|output| output.status.success()) {
        println!("cargo::rustc-cfg=has_mounts");
    }
    Ok(())
}
