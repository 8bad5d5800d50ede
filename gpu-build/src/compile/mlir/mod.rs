//! MLIR becomes LLVM bitcode, by mlir-opt.
//!
//! mlir-opt first prints the source in its own regular form. Where its passes alone would not give
//! kernels that can be launched from Rust, that form is edited before it is lowered.

mod descriptors;
mod launches;
mod pipeline;
mod tool;

use super::MlirKernel;
use crate::cache::Blob;
use crate::error::{Error, Result};
use crate::formats::mlir::{self, Container};
use crate::plan::ModulePlan;
use crate::session::Session;
use crate::target::{Target, Vendor, list};
use launches::Launch;
use pipeline::Pipeline;

/// With locations, messages about the edited form still name the lines of the user's file.
const PRINT_LOCATIONS: &str = "--mlir-print-debuginfo";

/// Constants are moved into each launch first, or they would become parameters.
const OUTLINE: [&str; 3] = [
    "--pass-pipeline=builtin.module(gpu-launch-sink-index-computations,gpu-kernel-outlining)",
    "--mlir-print-unique-ssa-ids",
    PRINT_LOCATIONS,
];

pub(super) struct Output {
    /// The bitcode of each `gpu.module`.
    pub modules: Vec<Blob>,
    pub kernels: Vec<MlirKernel>,
    pub warnings: Vec<String>,
}

pub(super) fn to_bitcode(plan: &ModulePlan, target: &Target, session: &Session) -> Result<Output> {
    let source = &plan.source.content;
    let written = tool::run(plan, None, source, &[PRINT_LOCATIONS], session)?.text;
    check_dialects(plan, target, &written)?;
    let pipeline = Pipeline::new(plan, target, &written);

    let mut launches = Vec::new();
    let mut typed = written.clone();
    if has_launch(&written) && !pipeline.outlines() {
        check_nesting(plan, &written)?;
        let outlined = tool::run(plan, None, source, &OUTLINE, session)?.text;
        launches = launches::find(&written, &outlined, &plan.source.path.to_string_lossy());
        typed = launches::apply(&outlined, &launches, target.vendor());
        typed = launches::arrange_modules(&typed, &written, plan.ir.gpu_module.as_deref());
    }
    let edited = pipeline.with_script(descriptors::as_pointers(&typed));
    let input = if edited == written { source.clone() } else { edited.into_bytes().into() };
    let lowered = tool::run(plan, Some(target), &input, &[&pipeline.argument()], session)?;
    Ok(Output {
        modules: chosen_modules(plan, &lowered.text)?,
        kernels: kernels(plan, &typed, &launches),
        warnings: lowered.warnings,
    })
}

/// mlir-opt lowers some of NVIDIA's operations for AMD too, to PTX that then fails to assemble.
/// Where the user chose the passes or the `gpu.module`, they may never get that far.
fn check_dialects(plan: &ModulePlan, target: &Target, written: &str) -> Result<()> {
    if target.vendor() != Vendor::Amd
        || plan.ir.mlir_pipeline.is_some()
        || plan.ir.gpu_module.is_some()
    {
        return Ok(());
    }
    let is_nvidia_s =
        |line: &&str| matches!(mlir::operation(line).split_once('.'), Some(("nvgpu" | "nvvm", _)));
    let Some(line) = written.lines().find(is_nvidia_s) else { return Ok(()) };
    let output =
        format!("{}: `{}` is for NVIDIA's GPUs alone", place(plan, line), mlir::operation(line));
    Err(plan.failure(
        Some(target),
        output,
        Some("leave AMD's targets out of the module's `archs`".into()),
    ))
}

/// The outliner passes over a launch in an inner `module`, or fails on it.
fn check_nesting(plan: &ModulePlan, written: &str) -> Result<()> {
    let is_module = |operation: &&String| mlir::operation(operation) == "module";
    if Container::split(written).operations.iter().filter(is_module).any(|inner| has_launch(inner))
    {
        let problem =
            "a `gpu.launch` is in a nested `module`. Move its function to the outermost one";
        return Err(Error::in_source(&plan.source.path, problem));
    }
    Ok(())
}

fn has_launch(text: &str) -> bool {
    text.lines().any(|line| mlir::operation(line) == "gpu.launch")
}

/// The source's name, with the number of the line that a printed line came from.
fn place(plan: &ModulePlan, printed: &str) -> String {
    let file = plan.source.path.to_string_lossy();
    mlir::line_in(printed, &file).map_or(file.to_string(), |line| format!("{file}:{line}"))
}

fn chosen_modules(plan: &ModulePlan, lowered: &str) -> Result<Vec<Blob>> {
    let mut binaries = mlir::binaries(lowered);
    if let Some(only) = &plan.ir.gpu_module {
        let problem = format!(
            "{} has no such `gpu.module`. It has: {}",
            plan.source.path.display(),
            list(binaries.iter().map(|(name, _)| name))
        );
        binaries.retain(|(name, _)| name == only);
        if binaries.is_empty() {
            return Err(Error::setting(format!("gpu_module({only:?})"), problem));
        }
    }
    Ok(binaries.into_iter().map(|(_, bitcode)| bitcode.into()).collect())
}

fn kernels(plan: &ModulePlan, text: &str, launches: &[Launch]) -> Vec<MlirKernel> {
    let mut functions = mlir::functions(text);
    if let Some(only) = &plan.ir.gpu_module {
        functions.retain(|function| function.module == *only);
    }
    let kernel = |function: mlir::Function| {
        let launch = launches.iter().find(|launch| launch.name == function.name);
        MlirKernel {
            launch_lines: launch.map(|launch| launch.lines.clone()).unwrap_or_default(),
            name: function.name,
            argument_types: function.argument_types,
        }
    };
    functions.into_iter().map(kernel).collect()
}

/// The text without its `gpu.launch_func` operations. Host code is never compiled, but it must
/// stay valid when a kernel's name or parameters change.
fn without_calls(text: &str) -> String {
    let replace = |line: &str| match line.split_once("gpu.launch_func") {
        Some((results, _)) if mlir::operation(line) == "gpu.launch_func" => {
            // An asynchronous one gives a token, which later operations use.
            if results.contains('=') { format!("{results}gpu.wait async\n") } else { String::new() }
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(replace).collect()
}
