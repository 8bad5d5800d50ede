//! A module of CUDA Tile C++ kernels. nvcc puts them into an image of their own, which has machine code
//! and no PTX.

use formats::{cubin, ptx, symbol};
use model::compiled::Compiled;
use model::error::{self, Result};
use model::plan::ModulePlan;
use model::target::{Arch, Code, Target};

use super::cached::CachedCompiler;
use super::views;
use crate::backend::cuda::Phase;
use crate::backend::product::Product;
use crate::route::per_target::{self, Gathered};

pub(super) fn build(plan: &ModulePlan, cached: &CachedCompiler) -> Result<Gathered> {
    let unreadable = |problem: String| error::in_source(&plan.source().path, problem);
    let targets = plan.targets.built_for_nvidia();
    let products =
        per_target::compile_each(plan, &targets, cached.services.runner.jobs, &|&(arch, _)| {
            let (code, inputs) = cached.build_other(arch, Phase::TileCubin)?;
            // From sm_90 on, the code is for one GPU alone.
            let target = Target::Nvidia(cubin::parse(&code.blob).map_err(unreadable)?.target);
            let compiled = Compiled {
                cubin: Some(code.blob),
                options: plan.options.summary(),
                ..Compiled::new(target, Code::Real)
            };
            Ok(Product { compiled, diagnostics: code.facts, inputs })
        })?;

    let others = match plan.targets.declared_for_nvidia().pop() {
        Some(arch) => ptx::parse(&cached.build(arch)?.0.blob).map_err(unreadable)?.entries,
        None => Vec::new(),
    };
    if let Some(other) = others.first().filter(|_| !plan.options.tile.is_only) {
        return Err(unreadable(format!(
            "`{}` is no Tile kernel, and the two kinds are loaded apart. Make two modules of the file, one \
             with `flag(\"--tile-only\")` and one with `flag(\"--simt-only\")`",
            symbol::name(&other.symbol)
        )));
    }
    let mut gathered = views::describe(cached)?;
    for (target, view) in &mut gathered.views {
        view.kernels.retain(|kernel| others.iter().all(|other| other.symbol != kernel.symbol));
        view.globals.clear();
        let capability =
            |target: &Target| target.nvidia().map(|Arch { capability, .. }| capability);
        let mut built = products.iter().map(|product| &product.compiled.target);
        *target =
            built.find(|built| capability(built) == capability(target)).unwrap_or(target).clone();
    }
    Ok(Gathered { products, ..gathered })
}
