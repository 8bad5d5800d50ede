//! HIP, which clang compiles for AMD's GPUs.

use model::error::Result;
use model::language::{Ability, FlagStyle, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::editor::{self, EditorCommand};
use crate::language::{COMPILED, Language, Output};
use crate::route;

pub(super) struct Hip;

impl Language for Hip {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["hip"],
            flags: FlagStyle::Clang,
            abilities: &[Ability::Templates],
            ..COMPILED
        }
    }

    fn reach(&self, _: &Source, _: Option<Vendor>, env: &Env) -> Result<Reach> {
        route::require_llvm(env)?;
        Ok(Reach::all_of(Vendors::Amd))
    }

    fn editor_commands(&self, plan: &ModulePlan, services: Services) -> Result<Vec<EditorCommand>> {
        editor::of_module(plan, services)
    }

    #[cfg(feature = "llvm")]
    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        route::through_llvm::compile_all(plan, route::through_llvm::by_clang, services)
    }

    #[cfg(not(feature = "llvm"))]
    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Err(route::llvm_is_off())
    }
}
