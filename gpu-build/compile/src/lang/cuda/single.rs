//! A module of one CUDA source, for NVIDIA's targets: which compiler runs, and what it makes.

use std::sync::Mutex;

use model::error::{self, Error, Result, Verdict};
use model::options::CompilerChoice;
use model::plan::{Dialect, ModulePlan};
use services::lock;

use super::frontend::Frontend;
use super::views;
use crate::backend::nvcc::Nvcc;
use crate::backend::ptxas::{self, Assembly, Origin};
use crate::context::Services;
use crate::route::device::Split;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

/// Why nvcc built nothing.
enum NvccFailure {
    /// It has no host compiler that it can use, for this reason.
    UnfitHost {
        error: Box<Error>,
        reason: String,
    },
    Other(Error),
}

/// With the report's note on which compiler ran.
pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<(Gathered, String)> {
    let choice = plan.options.compiler;
    if choice == CompilerChoice::Nvrtc {
        return Ok((by_nvrtc(plan, services)?, "NVRTC, since it was asked for".into()));
    }
    match by_nvcc(plan, services) {
        Ok(built) => Ok(built),
        Err(NvccFailure::UnfitHost { error, reason }) if choice == CompilerChoice::NvccIfItRuns => {
            let mut gathered =
                by_nvrtc(plan, services).map_err(|second| error::all(vec![second, *error]))?;
            gathered.said.warnings.push(format!(
                "NVRTC compiled the kernels in place of nvcc. It has other standard headers and math overloads, \
                 so their results can differ. To accept that, set `compiler(Compiler::Nvrtc)`. nvcc cannot run: {reason}"
            ));
            Ok((gathered, "NVRTC, since nvcc has no host compiler that it can use".into()))
        }
        Err(NvccFailure::UnfitHost { error, .. }) => Err(*error),
        Err(NvccFailure::Other(error)) => Err(error),
    }
}

fn by_nvrtc(plan: &ModulePlan, services: Services) -> Result<Gathered> {
    let frontend = Frontend::nvrtc(Unit::of_module(plan), services)?;
    Ok(build(plan, &frontend, services)?.0)
}

fn by_nvcc(plan: &ModulePlan, services: Services) -> Result<(Gathered, String), NvccFailure> {
    let host = services.host_compiler(plan.options.host_compiler.as_deref());
    let host = host.map_err(|error| NvccFailure::UnfitHost {
        reason: error.to_string(),
        error: error.into(),
    })?;
    let nvcc = Nvcc::new(Unit::of_module(plan), Dialect::Cuda, host, services);
    let nvcc = nvcc.map_err(NvccFailure::Other)?;
    match build(plan, &Frontend::nvcc(nvcc.clone()), services) {
        Ok((gathered, split)) => Ok((gathered, note(split))),
        Err(error) => Err(match error.is_refusal().then(|| nvcc.host_fault()).flatten() {
            Some(reason) => {
                NvccFailure::UnfitHost { error: error.with_hint(&reason).into(), reason }
            }
            None => NvccFailure::Other(error),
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
