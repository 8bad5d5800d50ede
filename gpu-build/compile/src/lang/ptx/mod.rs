//! PTX that was written or generated elsewhere. It is assembled for each target.

use formats::ptx;
use model::compiled::Compiled;
use model::digest::Blob;
use model::error::{self, Result};
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::{Code, Scope, Target, Vendor};
use services::env::Env;

use crate::backend::messages::Diagnostics;
use crate::backend::product::Product;
use crate::backend::ptxas::{self, Assembly, Origin};
use crate::context::Services;
use crate::language::{COMPILED, Language, Output};
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

pub(super) struct Ptx;

impl Language for Ptx {
    fn profile(&self) -> &'static Profile {
        &Profile { scanned: &["ptx"], abilities: &[Ability::StatedSignatures], ..COMPILED }
    }

    /// Its `.target` is the lowest that it can be compiled for. One like `sm_90a` is the only one.
    fn reach(&self, source: &Source, _: Option<Vendor>, _: &Env) -> Result<Reach> {
        let header = ptx::header(&source.content);
        let arch = header.map_err(|problem| error::in_source(&source.path, problem))?.target;
        let only = Some(arch).filter(|arch| arch.scope != Scope::Plain);
        Ok(Reach { vendors: Vendors::Nvidia, floor: arch.capability, only })
    }

    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        let unit = Unit::of_module(plan);
        let unreadable = |problem| error::in_source(&unit.source.path, problem);
        let text = Blob::from(ptx::clean(&unit.source.content).map_err(unreadable)?);
        let own = Target::Nvidia(ptx::header(&text).map_err(unreadable)?.target);

        let options = ptxas::options(unit.options, &ptxas::implied_options(unit.options));
        let targets = plan.targets.built_for_nvidia();
        let jobs = services.runner.jobs;
        let mut products = per_target::compile_each(plan, &targets, jobs, &|&(arch, code)| {
            let assembly =
                Assembly { unit, arch, ptx: &text, origin: Origin::Written, options: &options };
            assembly.product(plan, code, services)
        })?;
        embed_text_once(&mut products, &own);

        let view = reflect::objects::ptx_view(&unit.source.path, &text).map_err(unreadable)?;
        let mut described = plan.targets.declared.clone();
        described.extend(products.iter().map(|product| product.compiled.target.clone()));
        let views = described.into_iter().map(|target| (target, view.clone())).collect();
        Gathered { products, views, ..Gathered::default() }.into_output(plan, services.cache)
    }
}

/// Every target has the same text. It becomes the object of `own`, the target that it names, whether
/// or not that one is built.
fn embed_text_once(products: &mut Vec<Product>, own: &Target) {
    let Some(first) = products.first() else { return };
    let wants_ptx = products.iter().any(|product| product.compiled.code.has_ptx());
    let code = if wants_ptx { Code::Both } else { Code::Real };
    if !products.iter().any(|product| product.compiled.target == *own) {
        let text_alone = Compiled {
            ptx: first.compiled.ptx.clone(),
            cubin_options: first.compiled.cubin_options.clone(),
            ..Compiled::new(own.clone(), code)
        };
        products.insert(0, Product::new(text_alone, Diagnostics::default()));
    }
    for Product { compiled, .. } in products.iter_mut() {
        compiled.owns_ptx = compiled.target == *own;
        compiled.code = code;
    }
    products.retain(|product| product.compiled.owns_ptx || product.compiled.cubin.is_some());
}
