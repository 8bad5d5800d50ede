//! A library of host code: its sources become object files, and those an archive that Cargo links.

mod archive;
mod arguments;
mod declarations;
mod device_link;
mod object;
mod staged;

use model::digest::Blob;
use model::error::{Result, gather};
use model::inputs::Inputs;
use model::library::{Declarations, label};
use model::options::Link;
use model::plan::LibraryPlan;
use services::toolkit::host;

use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;
use crate::context::Services;
use crate::unit::{Seed, Unit, cost_of};
pub use archive::{link, runtimes};
use object::Object;

#[derive(Default)]
pub struct Compiled {
    /// In the order of the sources. If their device code is relocatable, one that links it follows.
    pub objects: Vec<Blob>,
    /// Those of each source.
    pub declarations: Vec<Declarations>,
    /// The files that were read.
    pub inputs: Inputs,
    pub said: Said,
}

pub fn compile(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    let compilers = compilers(plan, &owner, services)?;
    let mut compiled = for_each(&compilers, services, &|nvcc| {
        let object = Object::new(nvcc.clone(), plan.targets.built_for_nvidia())?;
        let (entry, inputs) = object.build(&plan.name)?;
        // A crate that never includes the declarations must build without them.
        let declarations = match object.declarations() {
            Ok((declarations, _)) => declarations,
            Err(error) => Declarations { failure: Some(error.to_string()), ..Default::default() },
        };
        let objects = vec![entry.blob];
        Ok(Compiled { objects, declarations: vec![declarations], inputs, said: entry.facts })
    })?;
    if plan.options.link != Link::None {
        // The files all have the same options, so the first stands for them.
        compiled.objects.push(device_link::link(&compilers[0], &compiled.objects)?);
    }
    Ok(compiled)
}

/// Only the declarations, which takes no compile of device code.
pub fn describe(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    // Host code is the same for every target, so one is enough.
    let targets = Vec::from_iter(plan.targets.built_for_nvidia().pop());
    for_each(&compilers(plan, &owner, services)?, services, &|nvcc| {
        let (declarations, inputs) = Object::new(nvcc.clone(), targets.clone())?.declarations()?;
        Ok(Compiled { declarations: vec![declarations], inputs, ..Compiled::default() })
    })
}

/// One for each source.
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
        all.inputs.extend(one.inputs);
        all.said = all.said.and(one.said);
    }
    Ok(all)
}
