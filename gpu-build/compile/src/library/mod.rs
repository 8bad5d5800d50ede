//! A library of host code: its sources become object files, and those an archive that Cargo links.

mod archive;

use model::digest::Blob;
use model::error::{Error, Result, gather};
use model::inputs::Inputs;
use model::library::{Declarations, label};
use model::options::Link;
use model::plan::LibraryPlan;
use services::toolkit::host;

use crate::backend::messages::Diagnostics;
use crate::context::Services;
use crate::nvcc::Nvcc;
use crate::nvcc::object::{Object, device_link};
use crate::unit::{Seed, Unit, cost_of};
pub use archive::{link, runtimes};

#[derive(Default)]
pub struct Compiled {
    /// In the order of the sources. If their device code is relocatable, one that links it follows.
    pub objects: Vec<Blob>,
    /// Each source's functions.
    pub declarations: Vec<Declarations>,
    /// The files that were read.
    pub inputs: Inputs,
    pub diagnostics: Diagnostics,
    /// The report's lines on each source's shortcuts.
    pub notes: Vec<String>,
}

pub fn compile(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    let compilers = compilers(plan, &owner, services)?;
    let compiled = for_each(&compilers, services, &|nvcc| {
        let object = Object::new(nvcc, plan.targets.built_for_nvidia())?;
        let (entry, inputs) = object.build(&plan.name)?;
        // A crate that never includes the declarations must build without them.
        let declarations = match object.declarations(Some(&entry.blob)) {
            Ok((declarations, _)) => declarations,
            Err(error) => Declarations { failure: Some(error.to_string()), ..Default::default() },
        };
        let objects = vec![entry.blob];
        Ok(Compiled {
            objects,
            declarations: vec![declarations],
            inputs,
            diagnostics: entry.facts,
            notes: object.report(),
        })
    });
    let mut compiled = match compiled {
        Err(error) if finds_clash(&compilers, &error) => return compile(plan, services),
        compiled => compiled?,
    };
    if plan.options.link != Link::None {
        // The files all have the same options, so the first stands for them.
        compiled.objects.push(device_link::link(&compilers[0], &compiled.objects)?);
    }
    Ok(compiled)
}

/// Finds only the declarations, which takes no compile of device code.
pub fn describe(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    // Host code is the same for every target, so one is enough.
    let targets = Vec::from_iter(plan.targets.built_for_nvidia().pop());
    let compilers = compilers(plan, &owner, services)?;
    let described = for_each(&compilers, services, &|nvcc| {
        let (declarations, inputs) = Object::new(nvcc, targets.clone())?.declarations(None)?;
        Ok(Compiled { declarations: vec![declarations], inputs, ..Compiled::default() })
    });
    match described {
        Err(error) if finds_clash(&compilers, &error) => describe(plan, services),
        described => described,
    }
}

fn finds_clash(compilers: &[Nvcc], error: &Error) -> bool {
    compilers.iter().any(|nvcc| nvcc.finds_clash_behind(error))
}

/// Makes a compiler for each source.
fn compilers<'a>(
    plan: &'a LibraryPlan,
    owner: &'a str,
    services: Services<'a>,
) -> Result<Vec<Nvcc<'a>>> {
    let LibraryPlan { options, targets, .. } = plan;
    let explicit = options.host_compiler.as_deref();
    let host = host::for_target(services.env, services.cuda()?, services.cache, explicit)?;
    let mut earlier = Vec::new();
    gather(plan.sources.iter().map(|(source, dialect)| {
        let seed = Seed::of_file(owner, source, &earlier);
        earlier.push(source);
        let unit = Unit { owner, source, seed, options, targets, instances: &[] };
        Nvcc::new(unit, *dialect, host.clone(), services)
    }))
}

/// Does the work for the sources side by side, and joins what it gives.
fn for_each(
    compilers: &[Nvcc],
    services: Services,
    work: &(dyn Fn(&Nvcc) -> Result<Compiled> + Sync),
) -> Result<Compiled> {
    let cost = |nvcc: &Nvcc| cost_of(nvcc.unit.source);
    let mut all = Compiled::default();
    for mut one in gather(services.runner.jobs.map_longest_first(compilers, &cost, work))? {
        all.objects.append(&mut one.objects);
        all.declarations.append(&mut one.declarations);
        all.notes.append(&mut one.notes);
        all.inputs.extend(one.inputs);
        all.diagnostics = all.diagnostics.and(one.diagnostics);
    }
    Ok(all)
}
