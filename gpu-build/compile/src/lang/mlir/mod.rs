//! MLIR's `gpu` dialect, which mlir-opt lowers to LLVM IR for either vendor.

#[cfg(feature = "llvm")]
mod descriptors;
#[cfg(feature = "llvm")]
mod launches;
#[cfg(feature = "llvm")]
mod lower;
#[cfg(feature = "llvm")]
mod pipeline;
#[cfg(feature = "llvm")]
mod tool;

use model::error::Result;
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Output};
use crate::route;

pub(super) struct Mlir;

impl Language for Mlir {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["mlir"],
            abilities: &[Ability::StatedSignatures, Ability::GpuModules, Ability::NvidiaBitcode],
            ..COMPILED
        }
    }

    fn reach(&self, _: &Source, _: Option<Vendor>, env: &Env) -> Result<Reach> {
        route::require_llvm(env)?;
        Ok(Reach::all_of(Vendors::Both))
    }

    #[cfg(feature = "llvm")]
    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        route::through_llvm::compile_all(plan, lower::lower, services)
    }

    #[cfg(not(feature = "llvm"))]
    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Err(route::llvm_is_off())
    }
}
