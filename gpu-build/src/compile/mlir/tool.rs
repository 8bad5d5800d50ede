//! Runs mlir-opt.

use std::process::Command;

use crate::cache::{Blob, Entry, Key};
use crate::compile::lower::check;
use crate::error::Result;
use crate::files::{self, Scratch};
use crate::formats::mlir;
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;
use crate::target::Target;
use crate::toolkit::programs;
use crate::{llvm, process};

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
    session: &Session,
) -> Result<Printed> {
    let reader = llvm::get(&session.env)?.identity().version.major;
    let program = programs::mlir_opt(&session.env, plan.ir.mlir_opt.as_deref(), reader)?;
    let shown_as = plan.source.path.to_string_lossy();
    let job = |scratch: &Scratch| {
        let file =
            scratch.write("input.mlir", input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input))?;
        let mut command = Command::new(&program);
        hide_toolkits(&mut command, scratch)?;
        command
            .arg(&file)
            .args(["--mlir-print-op-on-diagnostic=false", "--mlir-print-local-scope"]);
        let finished = process::run(command.args(args))?;

        let file = file.to_string_lossy();
        let messages =
            finished.stderr.split_inclusive('\n').filter(|line| !line.starts_with(HARMLESS));
        let messages = messages.collect::<String>().replace(&*file, &shown_as);
        let is_left_over = messages.contains("LLVM") || messages.contains("failed to legalize");
        let hint = is_left_over.then(|| "if the default passes do not lower all its dialects, give others with `mlir_pipeline`".into());
        let warnings = check(plan, target, "mlir-opt", &finished, messages, hint)?;
        Ok(Entry::new(
            warnings,
            String::from_utf8_lossy(&finished.stdout)
                .replace(&mlir::escape(&file), &mlir::escape(&shown_as)),
        ))
    };
    let key = Key::new("mlir").with_own_code().with_stamp(&program).with(&(
        args,
        &plan.source.path,
        input,
    ));
    let entry = session
        .cache
        .pure(key, || session.job(plan.label(target), Stage::Compile, plan.cost(), job))?;
    Ok(Printed { text: String::from_utf8_lossy(&entry.blob).into_owned(), warnings: entry.facts })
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
