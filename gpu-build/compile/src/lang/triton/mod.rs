//! Triton, ahead of time.
//!
//! A script has Triton compile each instance to PTX or to an AMD object, which needs no GPU. Those of one
//! target are then made into one object, as any other module has.

mod code;
mod generics;
mod kernels;
mod python;
mod script;

use std::collections::{BTreeMap, BTreeSet};

use model::error::Result;
use model::language::{Ability, Profile, Reach, Vendors};
use model::plan::{ModulePlan, Source};
use model::target::{Arch, Capability, Code, Scope, Target, Targets, Vendor};
use services::env::Env;

use crate::context::Services;
use crate::language::{COMPILED, Language, Output};
use crate::route::per_target::{self, Gathered};
use kernels::Kernel;
use script::{Script, Task};

/// Triton supports no older GPU.
const OLDEST: Capability = Capability(80);
/// From this one on, Triton uses instructions that no other GPU has.
const HOPPER: Capability = Capability(90);

pub(super) struct Triton;

impl Language for Triton {
    fn profile(&self) -> &'static Profile {
        &Profile {
            named: &["py"],
            abilities: &[Ability::Templates, Ability::StatedSignatures, Ability::Imports],
            ..COMPILED
        }
    }

    /// Only the `llvm` feature can read AMD's code objects.
    fn reach(&self, _: &Source, _: Option<Vendor>, _: &Env) -> Result<Reach> {
        let vendors = if cfg!(feature = "llvm") { Vendors::Both } else { Vendors::Nvidia };
        Ok(Reach { floor: OLDEST, ..Reach::all_of(vendors) })
    }

    fn compile(&self, plan: &ModulePlan, services: Services) -> Result<Output> {
        let script = Script::new(plan, services)?;
        let declared = BTreeSet::from_iter(plan.targets.declared.iter().map(as_compiled));
        let (kernels, mut inputs) = kernels::describe(plan, &script, &Vec::from_iter(&declared))?;
        let targets = Vec::from_iter(built(&plan.targets));
        let task = Task::Translate(&Vec::from_iter(targets.iter().map(|(target, _)| target)));
        let with_targets = |kernel: &Kernel| {
            let mut request = kernel.request.clone();
            request["targets"] = kernel.targets.clone().into();
            request
        };
        let translated = script.run(task, kernels.all.iter().map(with_targets).collect())?;
        inputs.extend(translated.inputs.clone());
        let demands = code::Demands::default();
        let products =
            per_target::compile_each(plan, &targets, services.runner.jobs, &|(target, code)| {
                let own = Vec::from_iter(kernels.all.iter().filter(|kernel| kernel.is_for(target)));
                code::compile(&script, &own, target, *code, &translated, &demands)
            })?;
        let gathered = Gathered { products, inputs, ..Gathered::default() };
        let mut output = gathered.into_output(plan, services.cache)?;
        demands.add_to(&mut output.facts);
        let facts = output.facts.first().map(|(_, facts)| facts);
        output.views =
            declared.iter().map(|target| (target.clone(), kernels.view(target, facts))).collect();
        output.notes.push(format!("by Triton {}", kernels.version));
        output.notes.push(format!("with {}", script.python.program.display()));
        Ok(output)
    }
}

/// The target whose code Triton makes for one of the list.
fn as_compiled(target: &Target) -> Target {
    match target.nvidia() {
        Some(arch) if arch.capability >= HOPPER => {
            Target::Nvidia(Arch { scope: Scope::Exact, ..arch })
        }
        _ => target.clone(),
    }
}

/// PTX for a target such as `sm_90a` serves no later GPU. So where the list asks for that, the newest
/// target before Hopper brings its PTX in its place.
fn built(targets: &Targets) -> BTreeMap<Target, Code> {
    let mut built = BTreeMap::<Target, Code>::new();
    let mut lacks_ptx = false;
    for (target, code) in &targets.built {
        let compiled = as_compiled(target);
        lacks_ptx |= code.has_ptx() && compiled != *target;
        built.entry(compiled).and_modify(|other| *other = other.or(*code)).or_insert(*code);
    }
    let is_plain = |target: &Target| target.nvidia().is_some_and(|arch| arch.scope == Scope::Plain);
    if let Some((_, code)) = built.iter_mut().rfind(|(target, _)| lacks_ptx && is_plain(target)) {
        *code = code.or(Code::Virtual);
    }
    built
}
