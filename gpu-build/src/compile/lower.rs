//! The sources that go through LLVM become IR: MLIR by mlir-opt, and HIP by clang.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::diagnostics;
use super::unit;
use crate::cache::{Blob, Entry, Key};
use crate::error::{Error, Result};
use crate::files::Scratch;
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
            let (bitcode, sources) = from_hip(plan, target, session)?;
            (vec![input(bitcode.blob)], sources, bitcode.facts)
        }
    };
    let triple = plan.ir.triple_for(target);
    Ok(Lowered { program: Program { modules, target: target.clone(), triple }, sources, warnings })
}

fn check(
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
    let (program, source) =
        (programs::mlir_opt(&session.env, plan.ir.mlir_opt.as_deref())?, &plan.source);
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

fn from_hip(
    plan: &ModulePlan,
    target: &Target,
    session: &Session,
) -> Result<(Entry<Vec<String>>, BTreeSet<PathBuf>)> {
    let (env, ir) = (&session.env, &plan.ir);
    let clang = programs::clang(env, ir.clang.as_deref(), ir.rocm.as_deref())?;
    let roots = programs::rocm_roots(env, ir.rocm.as_deref());
    let hip = roots.iter().find(|root| root.join("include/hip/hip_runtime.h").is_file()).ok_or_else(|| Error::NotFound {
        what: "hip/hip_runtime.h".into(),
        tried: roots.iter().map(|root| root.join("include").display().to_string()).collect(),
        cure: "Install HIP's headers (ROCm, Debian's libamdhip64-dev or conda-forge's hip-runtime-amd), or set ROCM_PATH.".into(),
    })?;
    let (head, tail, args) = (
        unit::defines(plan),
        unit::instances(plan, "__device__ "),
        clang_arguments(plan, target, hip),
    );
    let key = Key::new("hip").with_stamp(&clang).with(&(
        &args,
        &head,
        &tail,
        &plan.source.content,
        super::HEADER_VARIABLES.map(|name| env.var_os(name)),
    ));
    let (bitcode, inputs) = session.cache.tracked(key, || {
        let run = |scratch: &Scratch| {
            let (headers, output) =
                (scratch.path().join("headers"), scratch.path().join("unit.bc"));
            let mut command = Command::new(&clang);
            command
                .arg("-include")
                .arg(scratch.write("head.h", &head)?)
                .args(&args)
                .arg(scratch.write("unit.hip", &tail)?);
            command.arg(format!("-ffile-prefix-map={}=", scratch.path().display()));
            let finished = process::run(
                command
                    .args(["-Xclang", "-header-include-file", "-Xclang"])
                    .arg(&headers)
                    .arg("-o")
                    .arg(output),
            )?;
            let messages = diagnostics::tidy(&finished.stderr, scratch.path(), &env.root);
            let warnings = check(plan, Some(target), "clang", &finished, messages, None)?;
            let listed = String::from_utf8_lossy(&scratch.read("headers")?).replace("\\\\", "\\");
            let read = listed
                .lines()
                .map(PathBuf::from)
                .filter(|path| !path.starts_with(scratch.path()))
                .collect::<Vec<_>>();
            Ok((Entry::new(warnings, scratch.read("unit.bc")?), read))
        };
        let (entry, read) =
            session.job(plan.label(Some(target)), Stage::Compile, plan.cost(), run)?;
        Ok((entry, unit::inputs(read, &[hip], plan, session)?))
    })?;
    session.watch(&plan.name, &inputs);
    Ok((bitcode, inputs.own))
}

/// LLVM's passes run later, with the libraries linked. Debug info is for the launchers.
fn clang_arguments(plan: &ModulePlan, target: &Target, hip: &Path) -> Vec<std::ffi::OsString> {
    let (options, rocdl) = (&plan.options, &plan.ir.rocdl);
    let is_wave64 = rocdl.is_wave64(&target.to_string());
    let fixed = "-x hip --cuda-device-only -nogpulib -emit-llvm -c -O3 -Xclang -disable-llvm-passes -Xclang -sys-header-deps \
        -g -fstandalone-debug -fdebug-compilation-dir=. -fuse-cuid=none -fno-color-diagnostics -include hip/hip_runtime.h";
    let mut args: Vec<_> = fixed.split_whitespace().map(str::to_owned).collect();
    args.extend([
        format!("--offload-arch={target}"),
        format!("-mcode-object-version={}", rocdl.abi / 100),
    ]);
    // HIP's headers before ROCm 7 need a macro that clang no longer has.
    args.push(format!("-D__AMDGCN_WAVEFRONT_SIZE={}", if is_wave64 { 64 } else { 32 }));
    args.extend([
        "-Wno-macro-redefined".into(),
        if is_wave64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" }.into(),
    ]);
    args.extend(options.std.iter().map(|std| format!("-std={std}")));
    args.extend(options.fast_math.then(|| "-ffast-math".into()));
    // A `.cu` file's flags are nvcc's.
    args.extend(options.flags.iter().filter(|_| plan.source.language == Language::Hip).cloned());
    let mut args: Vec<std::ffi::OsString> = args.into_iter().map(Into::into).collect();
    args.push(["--rocm-path=".as_ref(), hip.as_os_str()].join("".as_ref()));
    args.extend(
        options.includes.iter().flat_map(|dir| ["-I".into(), Path::new(".").join(dir).into()]),
    );
    args.extend(["-include".into(), Path::new(".").join(&plan.source.path).into()]);
    args
}
