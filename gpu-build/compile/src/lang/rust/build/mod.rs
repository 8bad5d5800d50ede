//! Compiles a crate of kernels, as far as that is the same for every GPU.

mod artifacts;
mod compiler;
mod instances;
mod layouts;
mod public_paths;
mod reading;

use std::collections::BTreeMap;

use artifacts::Artifacts;
use compiler::Compiler;
use model::binary::Binary;
use model::digest::Blob;
use model::error::Result;
use model::inputs::Inputs;
use model::options::DebugInfo;
use model::plan::{ModulePlan, Source};
use model::types::Definition;
use services::cache::Entry;
use services::jobs::Stage;

use crate::backend::llvm::rust::{Crates, Kernel};
use crate::backend::llvm::{self, Llvm};
use crate::context::Services;

pub(super) struct Built {
    pub bitcode: Blob,
    pub described: Described,
    pub inputs: Inputs,
}

pub(super) struct Described {
    pub kernels: Vec<Kernel>,
    /// For each instance, the index of its kernel.
    pub instances: Vec<usize>,
    /// The kernels' types that are not numbers or arrays of them, by their names in `type_name`.
    pub types: BTreeMap<String, Definition>,
}

model::codec!(struct Described { kernels, instances, types });

/// Cargo is always asked, since only it knows all that decides what it builds. The steps after it are
/// cached by the libraries that it made.
pub(super) fn build(plan: &ModulePlan, services: Services) -> Result<Built> {
    let Services { env, cache, .. } = services;
    let llvm = llvm::get(env)?;
    let compiler = Compiler::new(plan.source(), &plan.name, services);
    let _turn = compiler.take_turn();
    let (artifacts, inputs) = reading::build(&compiler)?;
    // If the next steps fail, an edit to these must still make Cargo run the script again.
    env.watch_inputs(&inputs);

    let key = cache.with_own_code(llvm.identity().key("rust", cache)).with(&plan.instances);
    let key = compiler.add_to(key.with(&has_lines(plan)), &artifacts)?;
    let entry = cache.pure(key, || link(&compiler, &artifacts, plan, llvm))?;
    layouts::compare_with_host(&Vec::from_iter(entry.facts.types.values()), &compiler)?;
    Ok(Built { bitcode: entry.blob, described: entry.facts, inputs })
}

fn has_lines(plan: &ModulePlan) -> bool {
    plan.options.debug != DebugInfo::None
}

fn link(
    compiler: &Compiler,
    artifacts: &Artifacts,
    plan: &ModulePlan,
    llvm: &dyn Llvm,
) -> Result<Entry<Described>> {
    let linked = compiler.job(Stage::Link, |scratch| {
        let mut files =
            Vec::from_iter(instances::compile(&plan.instances, compiler, artifacts, scratch)?);
        files.extend(artifacts.libraries.values().cloned());
        let (core, standard) = compiler.standard_library()?;
        let crates = Crates {
            name: compiler.rust_crate.own().crate_name.clone(),
            files,
            core,
            standard,
            instances: plan.instances.len(),
            keeps_debug_info: has_lines(plan),
        };
        llvm.link_rust(crates).map_err(|message| compiler.refusal(message))
    })?;
    let described = Described {
        instances: instances::kernels(&plan.instances, &linked.instances)?,
        types: layouts::describe(&linked.kernels, compiler, artifacts)?,
        kernels: linked.kernels,
    };
    Ok(Entry::new(described, linked.bitcode))
}

/// Fails unless the host lays out the types of a module from a bundle as its code does.
pub(super) fn check_layouts(source: &Source, module: &Binary, services: Services) -> Result<()> {
    let name = module.name();
    let compiler = Compiler::new(source, &name, services);
    let _turn = compiler.take_turn();
    layouts::compare_with_host(&Vec::from_iter(module.interface.types.values()), &compiler)
}
