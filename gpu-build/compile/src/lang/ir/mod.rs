//! LLVM IR, as text or bitcode.

use model::error::Result;
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Output};
use crate::route;

pub(super) struct LlvmIr;

impl Language for LlvmIr {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["ll", "bc"],
            abilities: &[Ability::StatedSignatures, Ability::NvidiaBitcode],
            ..COMPILED
        }
    }

    /// IR that has no triple can be compiled for either vendor.
    fn reach(&self, source: &Source, triple: Option<Vendor>, env: &Env) -> Result<Reach> {
        route::require_llvm(env)?;
        let vendor = if triple.is_some() { triple } else { vendor_of(source, env)? };
        Ok(Reach::all_of(match vendor {
            Some(Vendor::Nvidia) => Vendors::Nvidia,
            Some(Vendor::Amd) => Vendors::Amd,
            None => Vendors::Both,
        }))
    }

    #[cfg(feature = "llvm")]
    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        use route::through_llvm::{Lower, Lowered, compile_all};

        let unchanged: Lower = |plan, _, _| {
            Ok(Lowered { modules: vec![plan.source().content.clone()], ..Lowered::default() })
        };
        compile_all(plan, unchanged, services)
    }

    #[cfg(not(feature = "llvm"))]
    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Err(route::llvm_is_off())
    }
}

/// Reads the vendor from the IR's own triple.
#[cfg(feature = "llvm")]
fn vendor_of(source: &Source, env: &Env) -> Result<Option<Vendor>> {
    let name = source.path.display().to_string();
    let ir = model::options::Ir { name, bytes: source.content.clone() };
    let vendor = crate::backend::llvm::get(env)?.vendor(&ir);
    vendor.map_err(|output| model::error::refusal(&source.path, Vec::new(), output))
}

#[cfg(not(feature = "llvm"))]
fn vendor_of(_: &Source, _: &Env) -> Result<Option<Vendor>> {
    Err(route::llvm_is_off())
}
