//! CUDA C++. nvcc defines what a source means, so NVRTC runs only when it is asked for. For
//! AMD's targets, the source is compiled as HIP.

mod cached;
mod linked;
pub(crate) mod nvrtc;
mod single;
mod tile;
mod views;

use model::error::Result;
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::editor::{self, EditorCommand};
use crate::language::{COMPILED, Language, Output};
use crate::route;
use crate::route::per_target::Gathered;

pub(super) struct Cuda;

impl Language for Cuda {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["cu"],
            named: &["cuh", "h", "hpp"],
            abilities: &[Ability::Templates, Ability::Linking, Ability::NvccPhases],
            ..COMPILED
        }
    }

    fn reach(&self, _: &Source, _: Option<Vendor>, _: &Env) -> Result<Reach> {
        Ok(Reach::all_of(Vendors::NvidiaUnlessNamed))
    }

    fn editor_commands(&self, plan: &ModulePlan, services: Services) -> Result<Vec<EditorCommand>> {
        editor::of_module(plan, services)
    }

    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        let has_amd = plan.targets.declares(Vendor::Amd);
        // Report a missing LLVM before the long compile for NVIDIA's targets.
        if has_amd {
            route::require_llvm(services.env)?;
        }
        let (mut gathered, notes) = if plan.is_linked() {
            linked::compile(plan, services)?
        } else if plan.targets.declares(Vendor::Nvidia) {
            single::compile(plan, services)?
        } else {
            Default::default()
        };
        if has_amd {
            gathered.add(for_amd(plan, services)?);
        }
        Ok(Output { notes, ..gathered.into_output(plan, services.cache)? })
    }
}

#[cfg(feature = "llvm")]
fn for_amd(plan: &ModulePlan, services: Services) -> Result<Gathered> {
    let mut targets = Vec::from_iter(plan.targets.declared.iter().cloned());
    targets.retain(|target| target.vendor() == Vendor::Amd);
    route::through_llvm::compile(plan, &targets, route::through_llvm::by_clang, services)
}

#[cfg(not(feature = "llvm"))]
fn for_amd(_: &ModulePlan, _: Services) -> Result<Gathered> {
    Err(route::llvm_is_off())
}
