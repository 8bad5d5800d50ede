//! The way of every language that can be lowered to LLVM IR: from the IR on, they are all alike.

use model::digest::Blob;
use model::error::Result;
use model::inputs::Inputs;
use model::plan::ModulePlan;
use model::target::Target;
use reflect::ir::MlirKernel;
use reflect::{Files, View};
use services::jobs::Stage;

use super::per_target::{self, Gathered};
use crate::backend::llvm::{self, Program};
use crate::backend::{clang, codegen};
use crate::context::Services;
use crate::language::Output;
use crate::unit::Unit;

/// A module's IR for one target.
#[derive(Default)]
pub(crate) struct Lowered {
    /// Text or bitcode. Several are linked into one.
    pub modules: Vec<Blob>,
    /// The files that it was made from, beyond the source.
    pub inputs: Inputs,
    pub mlir_kernels: Vec<MlirKernel>,
    pub warnings: Vec<String>,
}

/// How a language makes IR for a target.
pub(crate) type Lower = fn(&ModulePlan, &Target, Services) -> Result<Lowered>;

/// Lowers HIP or CUDA C++ with clang.
pub(crate) fn by_clang(plan: &ModulePlan, target: &Target, services: Services) -> Result<Lowered> {
    let (bitcode, inputs) = clang::to_bitcode(plan, target, services)?;
    let warnings = bitcode.facts;
    Ok(Lowered { modules: vec![bitcode.blob], inputs, warnings, ..Lowered::default() })
}

/// Makes a view for each of these declared targets, and code for those that are built.
pub(crate) fn compile(
    plan: &ModulePlan,
    targets: &[Target],
    lower: Lower,
    services: Services,
) -> Result<Gathered> {
    let jobs = services.runner.jobs;
    let results = jobs.map(targets, &|target| match lower(plan, target, services) {
        Ok(lowered) => Ok(Some((Program::new(plan, target, &lowered.modules), lowered))),
        // A target that this build leaves out need not compile, nor have its tools installed.
        Err(_) if !plan.targets.built.contains_key(target) => Ok(None),
        Err(error) => Err(error),
    });
    let all: Vec<_> = match per_target::successes_and_failure(results) {
        (all, None) => all.into_iter().flatten().collect(),
        (_, Some(failure)) => return Err(failure),
    };

    let mut built = Vec::new();
    for (program, lowered) in &all {
        built.extend(plan.targets.built.get(&program.target).map(|code| (program, lowered, *code)));
    }
    let products = per_target::compile_each(plan, &built, jobs, &|&(program, lowered, code)| {
        let mut product = codegen::generate(plan, program, code, services)?;
        product.diagnostics.warnings.extend_from_slice(&lowered.warnings);
        Ok(product)
    })?;

    let mut gathered = Gathered { products, ..Gathered::default() };
    for (program, lowered) in all {
        gathered.views.push((program.target.clone(), view(plan, &program, &lowered, services)?));
        gathered.inputs.extend(lowered.inputs);
    }
    Ok(gathered)
}

fn view(
    plan: &ModulePlan,
    program: &Program,
    lowered: &Lowered,
    services: Services,
) -> Result<View> {
    let llvm = llvm::get(services.env)?;
    let unit = Unit::of_module(plan);
    let root = &services.env.root;
    let files = Files { root, inputs: &lowered.inputs, read: &|path| std::fs::read(path).ok() };
    let key = llvm.identity().key("ir view", services.cache).with(program).with(root);
    let mut view = services.cache.derived(key, || {
        let target = Some(program.target.clone());
        let mut described =
            services.runner.run(unit.job(target.clone(), Stage::Reflect), |_| {
                llvm.describe(program).map_err(|message| unit.refusal(target.clone(), message))
            })?;
        reflect::ir::refine(&mut described.view, described.with_debug_info.as_deref(), files);
        Ok(described.view)
    })?;
    reflect::ir::annotate(&mut view, &plan.source().path, &lowered.mlir_kernels, files);
    Ok(view)
}

/// The whole of [`Language::compile`](crate::Language::compile), for a language that has no other way.
pub(crate) fn compile_all(plan: &ModulePlan, lower: Lower, services: Services) -> Result<Output> {
    let targets = Vec::from_iter(plan.targets.declared.iter().cloned());
    compile(plan, &targets, lower, services)?.into_output(plan, services.cache)
}
