//! A module of one CUDA source, for NVIDIA's targets: which compiler runs, and what it makes.

use std::sync::Mutex;

use model::error::{Result, Verdict};
use model::options::CompilerChoice;
use model::plan::{Dialect, ModulePlan};
use services::lock;
use services::toolkit::host::OR_NVRTC;

use super::frontend::Frontend;
use super::views;
use crate::backend::nvcc::Nvcc;
use crate::backend::ptxas::{self, Assembly, Origin};
use crate::context::Services;
use crate::route::device::Split;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

/// With the report's note on which compiler ran.
pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<(Gathered, String)> {
    let unit = Unit::of_module(plan);
    if plan.options.compiler == CompilerChoice::Nvrtc {
        let (gathered, _) = build(plan, &Frontend::nvrtc(unit, services)?, services)?;
        return Ok((gathered, "NVRTC, since it was asked for".into()));
    }
    let host = services.host_compiler(plan.options.host_compiler.as_deref())?;
    let nvcc = Nvcc::new(unit, Dialect::Cuda, host, services)?;
    match build(plan, &Frontend::nvcc(nvcc.clone()), services) {
        Ok((gathered, split)) => Ok((gathered, note(split))),
        Err(error) => Err(match error.is_refusal().then(|| nvcc.host_fault()).flatten() {
            Some(fault) => error.with_hint(format!("{fault}. {OR_NVRTC}")),
            None => error,
        }),
    }
}

fn note(split: Split) -> String {
    match split {
        Split::Whole => "nvcc".into(),
        Split::Into(parts) => format!("nvcc, split into {parts} parts"),
        Split::Unsafe => "nvcc, compiled whole: it could not be split safely".into(),
    }
}

/// The code and the views are made side by side. The split is that of any target for which it was tried.
fn build(plan: &ModulePlan, frontend: &Frontend, services: Services) -> Result<(Gathered, Split)> {
    let jobs = services.runner.jobs;
    let split = Mutex::new(Split::Whole);
    let compile_code = || {
        per_target::compile_each(plan, &plan.targets.built_for_nvidia(), jobs, &|&(arch, code)| {
            let (ptx, inputs) = frontend.build(arch)?;
            if !matches!(ptx.facts.split, Split::Whole) {
                *lock(&split) = ptx.facts.split;
            }
            let options = ptxas::options(&plan.options, &frontend.ptxas_options(arch)?);
            let assembly = Assembly {
                unit: frontend.unit,
                arch,
                ptx: &ptx.blob,
                origin: Origin::Generated,
                options: &options,
            };
            let mut product = assembly.product(plan, code, services)?;
            product.compiled.options = plan.options.summary();
            Ok(product.after(ptx.facts.said, inputs))
        })
    };
    let (described, products) = jobs.join(&|| views::describe(frontend), &compile_code);
    // The real compile's errors come first, because they cover all targets and have hints.
    let products = products?;
    let split = *lock(&split);
    Ok((Gathered { products, ..described? }, split))
}
