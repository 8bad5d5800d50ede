//! LLVM IR, as text or bitcode.

use model::error::Result;
use model::language::{Ability, FlagStyle, Production, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::Vendor;
use services::env::Env;

use crate::context::Services;
use crate::language::{Language, Output};
use crate::route;

pub(super) struct LlvmIr;

impl Language for LlvmIr {
    fn profile(&self) -> &'static Profile {
        &Profile {
            scanned: &["ll", "bc"],
            named: &[],
            production: Production::Compiled,
            flags: FlagStyle::Nvcc,
            abilities: &[Ability::StatedSignatures, Ability::NvidiaBitcode],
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
        route::through_llvm::compile_all(plan, as_it_is, services)
    }

    #[cfg(not(feature = "llvm"))]
    fn compile(&self, _: &ModulePlan, _: Services) -> Result<Output> {
        Err(route::llvm_is_off())
    }
}

#[cfg(feature = "llvm")]
fn as_it_is(
    plan: &ModulePlan,
    _: &model::target::Target,
    _: Services,
) -> Result<route::through_llvm::Lowered> {
    Ok(route::through_llvm::Lowered {
        modules: vec![plan.source().content.clone()],
        ..Default::default()
    })
}

/// The one that the IR's own triple names.
#[cfg(feature = "llvm")]
fn vendor_of(source: &Source, env: &Env) -> Result<Option<Vendor>> {
    let ir = model::options::Ir {
        name: source.path.display().to_string(),
        bytes: source.content.clone(),
    };
    let vendor = crate::backend::llvm::get(env)?.vendor(&ir);
    vendor.map_err(|output| model::error::refusal(&source.path, Vec::new(), output))
}

#[cfg(not(feature = "llvm"))]
fn vendor_of(_: &Source, _: &Env) -> Result<Option<Vendor>> {
    Err(route::llvm_is_off())
}
