//! From a crate's linked bitcode to each target's code.

use model::error::{self, Result};
use model::plan::ModulePlan;
use model::target::{Target, Targets};
use services::cache::Entry;
use services::jobs::Stage;

use super::build::{self, Built};
use super::{targets, view};
use crate::backend::codegen;
use crate::backend::llvm::{self, Program, rust};
use crate::context::Services;
use crate::language::Output;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<Output> {
    if plan.ir.libnvvm.is_some() {
        let problem = "libNVVM cannot read what rustc writes. Give this module `libnvvm(false)`";
        return Err(error::setting(format!("module({:?})", plan.name), problem));
    }
    let built = build::build(plan, services)?;
    let kernels = &built.described.kernels;
    let Targets { built: to_build, declared, .. } = targets::for_kernels(plan, kernels)?;
    let targets = Vec::from_iter(&to_build);
    let products =
        per_target::compile_each(plan, &targets, services.runner.jobs, &|&(target, code)| {
            let Entry { facts: warnings, blob, .. } = retarget(&built, target, plan, services)?;
            let mut product =
                codegen::generate(plan, &Program::new(plan, target, &[blob]), *code, services)?;
            product.diagnostics.warnings.extend(warnings);
            Ok(product)
        })?;
    let view_for = |target: Target| {
        let view = view::of(&built.described, targets::cores_of(&target, kernels), plan)?;
        Ok((target, view))
    };
    let views = declared.into_iter().map(view_for).collect::<Result<_>>()?;
    let mut output = Gathered { products, views, inputs: built.inputs, ..Gathered::default() }
        .into_output(plan, services.cache)?;
    for (_, facts) in &mut output.facts {
        for kernel in kernels {
            if let Some(real) = facts.get_mut(&kernel.symbol) {
                real.resources.bounds.dynamic_shared_bytes =
                    kernel.ring_bytes.map(|bytes| bytes as u32);
            }
        }
    }
    Ok(output)
}

/// Makes the IR for a vendor and its kind of tensor cores, with its warnings. The first such target does the work, and the
/// others hit the cache.
fn retarget(
    built: &Built,
    target: &Target,
    plan: &ModulePlan,
    services: Services,
) -> Result<Entry<Vec<String>>> {
    let llvm = llvm::get(services.env)?;
    let unit = Unit::of_module(plan);
    let fmad =
        plan.options.shared_with_ptxas.iter().rev().find_map(|flag| flag.strip_prefix("--fmad="));
    let request = rust::Request {
        bitcode: built.bitcode.clone(),
        kernels: built.described.kernels.clone(),
        vendor: target.vendor(),
        cores: targets::cores_of(target, &built.described.kernels),
        libraries: plan.ir.libraries.clone(),
        fuses_products: fmad != Some("false"),
    };
    let key = llvm.identity().key("rust for a vendor", services.cache);
    let key = services.cache.with_own_code(key).with(&request);
    services.cache.pure(key, || {
        services.runner.run(unit.job(None, Stage::Compile), |_| {
            let made =
                llvm.retarget_rust(&request).map_err(|message| unit.refusal(None, message))?;
            Ok(Entry::new(made.warnings, made.bitcode))
        })
    })
}
