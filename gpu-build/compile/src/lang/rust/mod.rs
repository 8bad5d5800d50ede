//! Crates of kernels in Rust.
//!
//! `open` finds a crate and its dependencies, which needs no LLVM. `build` has Cargo compile them for
//! the host's own target, and links their bitcode. Each vendor's IR is made of that, and goes the way
//! of any other IR.

#[cfg(feature = "llvm")]
mod build;
#[cfg(feature = "llvm")]
mod cargo;
#[cfg(feature = "llvm")]
mod generate;
#[cfg(feature = "llvm")]
mod open;
#[cfg(feature = "llvm")]
mod targets;
#[cfg(feature = "llvm")]
mod view;

use model::error::Result;
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::{Capability, Vendor};
#[cfg(feature = "llvm")]
pub use open::open;
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Output};
use crate::route;

/// Older GPUs have no atomics with an ordering, and run a warp's threads in step.
const OLDEST: Capability = Capability(70);

pub(super) struct Rust;

impl Language for Rust {
    fn profile(&self) -> &'static Profile {
        &Profile {
            abilities: &[
                Ability::Templates,
                Ability::CargoFeatures,
                Ability::NvidiaBitcode,
                Ability::Imports,
            ],
            ..COMPILED
        }
    }

    fn reach(&self, _: &Source, _: Option<Vendor>, env: &Env) -> Result<Reach> {
        route::require_llvm(env)?;
        Ok(Reach { floor: OLDEST, ..Reach::all_of(Vendors::Both) })
    }

    #[cfg(feature = "llvm")]
    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        generate::compile(plan, services)
    }

    #[cfg(not(feature = "llvm"))]
    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Err(route::llvm_is_off())
    }

    /// Another release of Rust or of a dependency may lay a type out in another way.
    #[cfg(feature = "llvm")]
    fn accept_stored(
        &self,
        source: &Source,
        module: &model::binary::Binary,
        services: Services,
    ) -> Result<()> {
        build::check_layouts(source, module, services)
    }
}

#[cfg(not(feature = "llvm"))]
pub fn open(_: &model::rust_crate::CrateRequest, _: &Env) -> Result<Source> {
    Err(route::llvm_is_off())
}
