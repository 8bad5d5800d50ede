//! MLIR becomes LLVM bitcode, by mlir-opt.
//!
//! mlir-opt first prints the source in its own regular form. Where its passes alone would not give
//! kernels that can be launched from Rust, that form is edited before it is lowered.

use formats::mlir::{self, Container};
use model::digest::Blob;
use model::error::{self, Result, Verdict};
use model::plan::ModulePlan;
use model::target::{Target, Vendor};
use model::text::list;
use reflect::ir::MlirKernel;

use super::launches::{self, Launch};
use super::pipeline::Pipeline;
use super::{descriptors, tool};
use crate::context::Services;
use crate::route::through_llvm::Lowered;
use crate::unit::Unit;

/// With locations, messages about the edited form still name the lines of the user's file.
const PRINT_LOCATIONS: &str = "--mlir-print-debuginfo";

/// Constants are moved into each launch first, or they would become parameters.
const OUTLINE: [&str; 3] = [
    "--pass-pipeline=builtin.module(gpu-launch-sink-index-computations,gpu-kernel-outlining)",
    "--mlir-print-unique-ssa-ids",
    PRINT_LOCATIONS,
];

/// Makes the bitcode of each `gpu.module`.
pub(super) fn lower(plan: &ModulePlan, target: &Target, services: Services) -> Result<Lowered> {
    let source = &plan.source().content;
    let written = tool::run(plan, None, source, &[PRINT_LOCATIONS], services)?.text;
    check_dialects(plan, target, &written)?;
    let pipeline = Pipeline::new(plan, target, &written);

    let mut launches = Vec::new();
    let mut typed = written.clone();
    if has_launch(&written) && !pipeline.outlines() {
        check_nesting(plan, &written)?;
        let outlined = tool::run(plan, None, source, &OUTLINE, services)?.text;
        launches = launches::find(&written, &outlined, &plan.source().path.to_string_lossy());
        typed = launches::apply(&outlined, &launches, target.vendor());
        typed = launches::arrange_modules(&typed, &written, plan.ir.gpu_module.as_deref());
    }
    let edited = pipeline.with_script(descriptors::as_pointers(&typed));
    let input = if edited == written { source.clone() } else { edited.into_bytes().into() };
    let lowered = tool::run(plan, Some(target), &input, &[&pipeline.argument()], services)?;
    Ok(Lowered {
        modules: chosen_modules(plan, &lowered.text)?,
        mlir_kernels: kernels(plan, &typed, &launches),
        warnings: lowered.warnings,
        ..Lowered::default()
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
    let is_for_nvidia =
        |line: &&str| matches!(mlir::operation(line).split_once('.'), Some(("nvgpu" | "nvvm", _)));
    let Some(line) = written.lines().find(is_for_nvidia) else { return Ok(()) };
    let output =
        format!("{}: `{}` is for NVIDIA's GPUs alone", place(plan, line), mlir::operation(line));
    let refusal = Unit::of_module(plan).refusal(Some(target.clone()), output);
    Err(refusal.with_hint("leave AMD's targets out of the module's `archs`"))
}

/// The outliner passes over a launch in an inner `module`, or fails on it.
fn check_nesting(plan: &ModulePlan, written: &str) -> Result<()> {
    let is_module = |operation: &&String| mlir::operation(operation) == "module";
    if Container::split(written).operations.iter().filter(is_module).any(|inner| has_launch(inner))
    {
        let problem =
            "a `gpu.launch` is in a nested `module`. Move its function to the outermost one";
        return Err(error::in_source(&plan.source().path, problem));
    }
    Ok(())
}

fn has_launch(text: &str) -> bool {
    text.lines().any(|line| mlir::operation(line) == "gpu.launch")
}

/// The source's name, with the number of the line that a printed line came from.
fn place(plan: &ModulePlan, printed: &str) -> String {
    let file = plan.source().path.to_string_lossy();
    mlir::line_in(printed, &file).map_or(file.to_string(), |line| format!("{file}:{line}"))
}

fn chosen_modules(plan: &ModulePlan, lowered: &str) -> Result<Vec<Blob>> {
    let mut binaries = mlir::binaries(lowered);
    if let Some(only) = &plan.ir.gpu_module {
        let problem = format!(
            "{} has no such `gpu.module`. It has: {}",
            plan.source().path.display(),
            list(binaries.iter().map(|(name, _)| name))
        );
        binaries.retain(|(name, _)| name == only);
        if binaries.is_empty() {
            return Err(error::setting(format!("gpu_module({only:?})"), problem));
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
