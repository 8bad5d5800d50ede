//! The sources that go through LLVM become IR: MLIR by mlir-opt, and HIP by clang.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{diagnostics, hip, mlir};
use crate::cache::Blob;
use crate::error::Result;
use crate::llvm::{Input, Program};
use crate::plan::{Language, ModulePlan};
use crate::process::Finished;
use crate::session::Session;
use crate::target::Target;

/// A module's IR for one target.
pub(crate) struct Lowered {
    pub program: Program,
    /// The user's files that it was made from.
    pub sources: BTreeSet<PathBuf>,
    /// What an MLIR source says of its kernels, and IR cannot.
    pub mlir_kernels: Vec<MlirKernel>,
    pub warnings: Vec<String>,
}

pub(crate) struct MlirKernel {
    pub name: String,
    /// Before lowering, which spreads each memref over several parameters.
    pub argument_types: Vec<String>,
    /// If it was a `gpu.launch`, that line of the source and then the line of the function around it.
    pub launch_lines: Vec<u32>,
}

pub(crate) fn lower(plan: &ModulePlan, target: &Target, session: &Session) -> Result<Lowered> {
    let source = &plan.source;
    let mut sources = BTreeSet::new();
    let mut mlir_kernels = Vec::new();
    let mut warnings = Vec::new();
    let modules: Vec<Blob> = match source.language {
        Language::LlvmIr => vec![source.content.clone()],
        Language::Mlir => {
            let output = mlir::to_bitcode(plan, target, session)?;
            mlir_kernels = output.kernels;
            warnings = output.warnings;
            output.modules
        }
        _ => {
            let (bitcode, read) = hip::to_bitcode(plan, target, session)?;
            sources = read;
            warnings = bitcode.facts;
            vec![bitcode.blob]
        }
    };
    let input = |bytes| Input { name: source.path.display().to_string(), bytes };
    let program = Program {
        modules: modules.into_iter().map(input).collect(),
        target: target.clone(),
        triple: plan.ir.triple_for(target),
    };
    Ok(Lowered { program, sources, mlir_kernels, warnings })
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
