//! The sources that go through LLVM become IR: MLIR by mlir-opt, and HIP by clang.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use super::{diagnostics, hip};
use crate::cache::{Blob, Entry, Key};
use crate::error::{Error, Result};
use crate::formats::mlir;
use crate::llvm::{Input, Program};
use crate::plan::{Language, ModulePlan};
use crate::process::{self, Finished};
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Target, Vendor};
use crate::toolkit::programs;

const DEFAULT_PIPELINE: &str = "gpu.module(convert-linalg-to-loops,convert-vector-to-scf,expand-strided-metadata,lower-affine,\
    convert-scf-to-cf,convert-gpu-to-{dialect},reconcile-unrealized-casts)";

/// A module's IR for one target.
pub(crate) struct Lowered {
    pub program: Program,
    /// The user's files that it was made from.
    pub sources: BTreeSet<PathBuf>,
    pub warnings: Vec<String>,
}

pub(crate) fn lower(plan: &ModulePlan, target: &Target, session: &Session) -> Result<Lowered> {
    let source = &plan.source;
    let input = |bytes: Blob| Input { name: source.path.display().to_string(), bytes };
    let (modules, sources, warnings) = match source.language {
        Language::LlvmIr => (vec![input(source.content.clone())], BTreeSet::new(), Vec::new()),
        Language::Mlir => {
            let (binaries, warnings) = from_mlir(plan, target, session)?;
            (
                binaries.into_iter().map(|bytes| input(bytes.into())).collect(),
                BTreeSet::new(),
                warnings,
            )
        }
        _ => {
            let (bitcode, sources) = hip::to_bitcode(plan, target, session)?;
            (vec![input(bitcode.blob)], sources, bitcode.facts)
        }
    };
    let triple = plan.ir.triple_for(target);
    Ok(Lowered { program: Program { modules, target: target.clone(), triple }, sources, warnings })
}

pub(super) fn check(
    plan: &ModulePlan,
    target: Option<&Target>,
    tool: &str,
    finished: &Finished,
    messages: String,
    hint: Option<String>,
) -> Result<Vec<String>> {
    if finished.status.success() {
        Ok(diagnostics::warnings(&messages))
    } else {
        Err(diagnostics::failure(plan, target, tool, finished, messages, hint))
    }
}

/// What mlir-opt prints for the source with these arguments, and its warnings.
fn mlir_opt(
    plan: &ModulePlan,
    target: Option<&Target>,
    args: &[String],
    session: &Session,
) -> Result<Entry<Vec<String>>> {
    let reader = crate::llvm::get(&session.env)?.identity().version.major;
    let program = programs::mlir_opt(&session.env, plan.ir.mlir_opt.as_deref(), reader)?;
    let source = &plan.source;
    session.cache.pure(Key::new("mlir").with_stamp(&program).with(&(args, &source.path, &source.content)), || {
        session.job(plan.label(target), Stage::Compile, plan.cost(), |scratch| {
            // mlir-opt would link device libraries with options of its own, so it is shown empty ones.
            let libraries = scratch.path().join("amdgcn/bitcode");
            for name in ["ocml.bc", "ockl.bc", "hip.bc", "opencl.bc"] {
                crate::files::write(&libraries.join(name), b"")?;
            }
            let mut command = Command::new(&program);
            command.envs(["ROCM_PATH", "ROCM_ROOT", "ROCM_HOME"].map(|name| (name, scratch.path())));
            ["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"].into_iter().fold(&mut command, Command::env_remove);
            let input = scratch.write("input.mlir", source.content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&source.content))?;
            let finished = process::run(command.arg(&input).args(["--mlir-print-op-on-diagnostic=false", "--mlir-print-local-scope"]).args(args))?;
            let messages = finished.stderr.replace(&*input.to_string_lossy(), &source.path.to_string_lossy());
            let hint = messages.contains("LLVM").then(|| "if the default passes do not lower all its dialects, give others with `mlir_pipeline`".into());
            Ok(Entry::new(check(plan, target, "mlir-opt", &finished, messages, hint)?, finished.stdout))
        })
    })
}

/// The kernels' types before lowering, which spreads each memref over several parameters.
pub(crate) fn mlir_kernels(plan: &ModulePlan, session: &Session) -> Result<Vec<mlir::Function>> {
    Ok(mlir::kernels(
        &String::from_utf8_lossy(&mlir_opt(plan, None, &[], session)?.blob),
        plan.ir.gpu_module.as_deref(),
    ))
}

fn from_mlir(
    plan: &ModulePlan,
    target: &Target,
    session: &Session,
) -> Result<(Vec<Vec<u8>>, Vec<String>)> {
    let (dialect, conversion) = match target.vendor() {
        Vendor::Nvidia => ("nvvm", "nvvm".to_owned()),
        Vendor::Amd => ("rocdl", format!("rocdl{{chipset={target}}}")),
    };
    let passes = match plan.ir.mlir_pipeline.as_deref().map(str::trim) {
        None => DEFAULT_PIPELINE.replace("{dialect}", &conversion),
        Some(own) => own
            .strip_prefix("builtin.module(")
            .and_then(|inner| inner.strip_suffix(')'))
            .unwrap_or(own)
            .replace("{dialect}", dialect),
    };
    let (passes, abi) =
        (passes.replace("{chip}", &target.to_string()), format!(" abi={}", plan.ir.rocdl.abi));
    let attach = format!(
        "{dialect}-attach-target{{chip={target} O=0{}}}",
        if target.vendor() == Vendor::Amd { &abi } else { "" }
    );
    let all: Vec<_> = [&passes, &attach, "gpu-module-to-binary{format=llvm}"]
        .into_iter()
        .filter(|pass| !pass.is_empty())
        .collect();
    let output = mlir_opt(
        plan,
        Some(target),
        &[format!("--pass-pipeline=builtin.module({})", all.join(","))],
        session,
    )?;
    let mut binaries = mlir::binaries(&String::from_utf8_lossy(&output.blob));
    if let Some(only) = &plan.ir.gpu_module {
        let problem = format!(
            "{} has no such `gpu.module`. It has: {}",
            plan.source.path.display(),
            crate::target::list(binaries.iter().map(|(name, _)| name))
        );
        binaries.retain(|(name, _)| name == only);
        if binaries.is_empty() {
            return Err(Error::setting(format!("gpu_module({only:?})"), problem));
        }
    }
    Ok((binaries.into_iter().map(|(_, bitcode)| bitcode).collect(), output.facts))
}
