//! Runs mlir-opt.

use std::process::Command;

use formats::mlir;
use model::digest::Blob;
use model::error::{Result, Verdict};
use model::plan::ModulePlan;
use model::target::Target;
use services::cache::{Entry, Key};
use services::files;
use services::jobs::Stage;
use services::scratch::Scratch;
use services::toolkit::programs;

use crate::backend::{llvm, messages};
use crate::context::Services;
use crate::unit::Unit;

/// `convert-vector-to-llvm` says this of each vector in shared memory, and goes on. It leaves
/// those to the GPU's own conversion, which knows the address spaces.
const HARMLESS: &str = "<unknown>:0: error: conversion of memref memory space #gpu.address_space<";

pub(super) struct Printed {
    pub text: String,
    pub warnings: Vec<String>,
}

/// `input` is the module's source, or was made from it. `target` is what it is lowered for, if it is.
pub(super) fn run(
    plan: &ModulePlan,
    target: Option<&Target>,
    input: &Blob,
    args: &[&str],
    services: Services,
) -> Result<Printed> {
    let unit = Unit::of_module(plan);
    let reader = llvm::get(services.env)?.identity().version.major;
    let program = programs::mlir_opt(services.env, plan.ir.mlir_opt.as_deref(), reader)?;
    let shown_as = unit.source.path.to_string_lossy();
    let run = |scratch: &Scratch| {
        let file = scratch.write("input.mlir", formats::without_byte_order_mark(input))?;
        let mut command = Command::new(&program);
        hide_toolkits(&mut command, scratch)?;
        command
            .arg(&file)
            .args(["--mlir-print-op-on-diagnostic=false", "--mlir-print-local-scope"]);
        let finished = services.run_step(command.args(args), scratch)?;

        // Messages and locations are made to name the user's file, and not our copy.
        let file = file.to_string_lossy();
        let lines =
            finished.stderr.split_inclusive('\n').filter(|line| !line.starts_with(HARMLESS));
        let output = lines.collect::<String>().replace(&*file, &shown_as);
        if !finished.status.success() {
            let failure = messages::failure(unit, target.cloned(), "mlir-opt", &finished, output);
            return Err(failure.with_hint_from(&pipeline_hint));
        }
        let printed =
            formats::replace(&finished.stdout, &mlir::escape(&file), &mlir::escape(&shown_as));
        Ok(Entry::new(messages::warnings(&output), printed))
    };
    let key =
        services.cache.with_own_code(Key::new("mlir")).with(&services.cache.digest_of(&program));
    let key = key.with(&args).with(&unit.source.path).with(input);
    let job = unit.job(target.cloned(), Stage::Compile);
    let entry = services.cache.pure(key, || services.runner.run(job, run))?;
    Ok(Printed { text: String::from_utf8_lossy(&entry.blob).into_owned(), warnings: entry.facts })
}

/// Gives the hint for operations that were left over when the passes ended.
fn pipeline_hint(output: &str) -> Option<String> {
    let hint =
        "if the default passes do not lower all its dialects, give others with `mlir_pipeline`";
    (output.contains("LLVM") || output.contains("failed to legalize")).then(|| hint.into())
}

/// mlir-opt would link device libraries with options of its own, so it is shown empty ones.
fn hide_toolkits(command: &mut Command, scratch: &Scratch) -> Result<()> {
    for name in ["ocml.bc", "ockl.bc", "hip.bc", "opencl.bc"] {
        files::write(&scratch.path().join("amdgcn/bitcode").join(name), b"")?;
    }
    for name in ["ROCM_PATH", "ROCM_ROOT", "ROCM_HOME"] {
        command.env(name, scratch.path());
    }
    for name in ["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"] {
        command.env_remove(name);
    }
    Ok(())
}
