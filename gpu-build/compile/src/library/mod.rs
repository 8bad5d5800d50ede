//! A library of host code: its sources become object files, and those an archive that Cargo links.

mod archive;
mod arguments;
mod device_link;
mod object;

use model::digest::Blob;
use model::error::{Result, gather};
use model::inputs::Inputs;
use model::options::Link;
use model::plan::LibraryPlan;
use services::toolkit::host;

use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;
use crate::context::Services;
use crate::unit::{Seed, Unit, cost_of};
pub use archive::archive;

#[derive(Default)]
pub struct Compiled {
    /// In the order of the sources. If their device code is relocatable, one that links it follows.
    pub objects: Vec<Blob>,
    /// The files that were read.
    pub inputs: Inputs,
    pub said: Said,
}

pub fn compile(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let LibraryPlan { options, targets, .. } = plan;
    let explicit = options.host_compiler.as_deref();
    let host = host::for_target(services.env, services.cuda()?, services.cache, explicit)?;
    let owner = &plan.label();
    let mut units = Vec::new();
    let mut earlier = Vec::new();
    for (source, dialect) in &plan.sources {
        let seed = Seed::of_file(owner, source, &earlier);
        units.push((Unit { owner, source, seed, options, targets, instances: &[] }, *dialect));
        earlier.push(source);
    }

    let results = services.runner.jobs.map_longest_first(
        &units,
        &|(unit, _)| cost_of(unit.source),
        &|&(unit, dialect)| {
            object::compile(Nvcc::new(unit, dialect, host.clone(), services)?, &plan.name)
        },
    );
    let mut compiled = Compiled::default();
    for (entry, inputs) in gather(results)? {
        compiled.objects.push(entry.blob);
        compiled.inputs.extend(inputs);
        compiled.said = compiled.said.and(entry.facts);
    }
    if options.link != Link::None {
        // The files all have the same options, so the first stands for them.
        let (unit, dialect) = units[0];
        let nvcc = Nvcc::new(unit, dialect, host, services)?;
        compiled.objects.push(device_link::link(&nvcc, &compiled.objects)?);
    }
    Ok(compiled)
}
