//! A module of one CUDA source, for NVIDIA's targets: which compiler runs, and what it makes.

use model::error::Result;
use model::options::CompilerChoice;
use model::plan::ModulePlan;

use super::cached::CachedCompiler;
use super::nvrtc::Nvrtc;
use super::{tile, views};
use crate::backend::cuda::{CudaCompiler, Phase};
use crate::backend::ptxas::{Assembly, Origin};
use crate::context::Services;
use crate::nvcc::module::ModuleSource;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

/// Also gives the report's lines on the compiler that ran.
pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<(Gathered, Vec<String>)> {
    let unit = Unit::of_module(plan);
    if plan.options.compiler == CompilerChoice::Nvrtc {
        let gathered = build(plan, Box::new(Nvrtc::new(unit, services)?), services)?;
        return Ok((gathered, vec!["by NVRTC, since it was asked for".into()]));
    }
    let source = ModuleSource::new(unit, services)?;
    match build(plan, source.compiler(), services) {
        Ok(gathered) => Ok((gathered, [vec!["by nvcc".into()], source.report()].concat())),
        Err(error) if source.is_worth_retrying(&error) => compile(plan, services),
        Err(error) => Err(source.explain(error)),
    }
}

/// Makes the code and the views side by side.
fn build<'a>(
    plan: &'a ModulePlan,
    compiler: Box<dyn CudaCompiler + 'a>,
    services: Services<'a>,
) -> Result<Gathered> {
    let jobs = services.runner.jobs;
    let unit = Unit::of_module(plan);
    let cached = CachedCompiler { unit, services, compiler };
    if plan.options.tile.is_built() {
        return tile::build(plan, &cached);
    }
    let compile_code = || {
        per_target::compile_each(plan, &plan.targets.built_for_nvidia(), jobs, &|&(arch, code)| {
            let (ptx, inputs) = cached.build(arch)?;
            let options = &cached.compiler.ptxas_options(arch)?;
            let assembly =
                Assembly { unit, arch, ptx: &ptx.blob, origin: Origin::Generated, options };
            let assemble = |wanted| cached.compiler.assemble(&assembly, wanted);
            let mut product = assembly.product_by(plan, code, &assemble)?;
            product.compiled.options = plan.options.summary();
            if plan.options.has_optix_ir {
                let (ir, inputs) = cached.build_other(arch, Phase::OptixIr)?;
                product.compiled.optix_ir = Some(ir.blob);
                product = product.after(ir.facts, inputs);
            }
            Ok(product.after(ptx.facts, inputs))
        })
    };
    let (described, products) = jobs.join(&|| views::describe(&cached), &compile_code);
    // The real compile's errors come first, because they cover all targets and have hints.
    Ok(Gathered { products: products?, ..described? })
}
