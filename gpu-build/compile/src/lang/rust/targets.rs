//! The targets of a crate whose kernels use tensor cores.

use model::error::{self, Result};
use model::plan::ModulePlan;
use model::target::{Arch, Capability, Code, Scope, Target, Targets};

use crate::backend::llvm::rust::{Kernel, TensorCores};

const AMPERE: Capability = Capability(80);
const HOPPER: Target = Target::Nvidia(Arch::plain(Capability(90)));
/// Only this target has wgmma, and its code runs on no later GPU.
const EXACT_HOPPER: Target =
    Target::Nvidia(Arch { capability: Capability(90), scope: Scope::Exact });

/// For a crate with no use for tensor cores, all targets are alike, and share their IR.
pub(super) fn cores_of(target: &Target, kernels: &[Kernel]) -> TensorCores {
    match target.nvidia() {
        _ if !kernels.iter().any(Kernel::needs_tensor_cores) => TensorCores::None,
        _ if *target == EXACT_HOPPER => TensorCores::Hopper,
        Some(arch) if arch.capability >= AMPERE => TensorCores::Ampere,
        _ => TensorCores::None,
    }
}

/// Makes the machine code of sm_90 that of sm_90a. Any PTX of sm_90 stays as it is, for later GPUs.
pub(super) fn for_kernels(plan: &ModulePlan, kernels: &[Kernel]) -> Result<Targets> {
    let mut targets = plan.targets.clone();
    let Some(first) = kernels.iter().find(|kernel| kernel.needs_tensor_cores()) else {
        return Ok(targets);
    };
    if targets.declared.iter().all(|target| cores_of(target, kernels) == TensorCores::None) {
        let problem = format!(
            "{} needs sm_80 or later, and the module has no such target. Add one to `archs`",
            first.label()
        );
        return Err(error::in_source(&plan.source().path, problem));
    }
    if targets.declared.contains(&HOPPER) {
        targets.declared.insert(EXACT_HOPPER);
    }
    if let Some(code) = targets.built.remove(&HOPPER) {
        if code.has_cubin() {
            targets
                .built
                .entry(EXACT_HOPPER)
                .and_modify(|own| *own = own.or(Code::Real))
                .or_insert(Code::Real);
        }
        if code.has_ptx() || !plan.embeds_cubins() {
            targets.built.insert(HOPPER, Code::Virtual);
        }
    }
    Ok(targets)
}
