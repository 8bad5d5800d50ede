//! A library of host code: its sources become object files, and those an archive that Cargo links.

mod archive;
mod runtimes;

use formats::host_object::defined_functions;
use model::digest::Blob;
use model::error::{Error, Result, gather};
use model::inputs::Inputs;
use model::library::{Declarations, label};
use model::options::Link;
use model::plan::{Dialect, LibraryPlan, LibrarySource};
use services::toolkit::host;

use crate::backend::messages::Diagnostics;
use crate::context::Services;
use crate::nvcc::Nvcc;
use crate::nvcc::object::{Object, device_link, host_link};
use crate::unit::{Seed, Unit, cost_of};
pub use archive::link;
pub use runtimes::{HostRuntimes, cuda_runtimes};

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
    pub runtimes: HostRuntimes,
    /// The C functions that a source declares and overloads, each with the warning if none defines it.
    overloaded: Vec<(String, String)>,
}

pub fn compile(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    let compilers = compilers(plan, &owner, services)?;
    let compiled = for_each(&compilers, services, &|nvcc| {
        let object = Object::new(nvcc, nvcc.unit.targets.built_for_nvidia())?;
        let (entry, inputs) = object.build(&plan.name)?;
        // A crate that never includes the declarations must build without them.
        let declarations = match object.declarations(Some(&entry.blob)) {
            Ok((declarations, _)) => declarations,
            Err(error) => Declarations { failure: Some(error.to_string()), ..Default::default() },
        };
        let overloads = entry.facts.overloads.iter();
        Ok(Compiled {
            overloaded: overloads
                .map(|one| (one.name.clone(), one.warning(&nvcc.unit.source.path)))
                .collect(),
            objects: vec![entry.blob],
            declarations: vec![declarations],
            inputs,
            diagnostics: entry.facts.diagnostics,
            notes: object.report(),
            runtimes: HostRuntimes::default(),
        })
    });
    let mut compiled = match compiled {
        Err(error) if finds_clash(&compilers, &error) => return compile(plan, services),
        compiled => compiled?,
    };
    warn_of_undefined(&mut compiled);
    compiled.runtimes = host_runtimes(&compilers, services)?;
    if plan.options.link != Link::None {
        let first = &compilers[0];
        let unit = Unit { options: &plan.options, targets: &plan.targets, ..first.unit };
        let linker = compiler(unit, first.dialect, services)?;
        compiled.objects.push(device_link::link(&linker, &compiled.objects)?);
    }
    Ok(compiled)
}

/// Adds a warning for each C function that is declared, and of which only an overload is defined.
fn warn_of_undefined(compiled: &mut Compiled) {
    let Compiled { overloaded, objects, diagnostics, .. } = compiled;
    if overloaded.is_empty() {
        return;
    }
    let defined =
        Vec::from_iter(objects.iter().filter_map(|object| defined_functions(object)).flatten());
    let undefined = overloaded.drain(..).filter(|(name, _)| !defined.contains(name));
    diagnostics.warnings.extend(undefined.map(|(_, warning)| warning));
}

/// Asks once for each set of flags and tools.
fn host_runtimes(compilers: &[Nvcc], services: Services) -> Result<HostRuntimes> {
    let mut needed = Vec::new();
    for (index, nvcc) in compilers.iter().enumerate() {
        if compilers[..index].iter().all(|earlier| earlier.tools != nvcc.tools) {
            needed.extend(host_link::needed(nvcc)?);
        }
    }
    runtimes::of_host(&needed, services.env)
}

/// Finds only the declarations, which takes no compile of device code.
pub fn describe(plan: &LibraryPlan, services: Services) -> Result<Compiled> {
    let owner = label(&plan.name);
    let compilers = compilers(plan, &owner, services)?;
    let described = for_each(&compilers, services, &|nvcc| {
        // Host code is the same for every target, so one is enough.
        let targets = Vec::from_iter(nvcc.unit.targets.built_for_nvidia().pop());
        let (declarations, inputs) = Object::new(nvcc, targets)?.declarations(None)?;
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
    let mut earlier = Vec::new();
    gather(plan.sources.iter().map(|LibrarySource { source, dialect, options, targets }| {
        let seed = Seed::of_file(owner, source, &earlier);
        earlier.push(source);
        compiler(Unit { owner, source, seed, options, targets, instances: &[] }, *dialect, services)
    }))
}

fn compiler<'a>(unit: Unit<'a>, dialect: Dialect, services: Services<'a>) -> Result<Nvcc<'a>> {
    let explicit = unit.options.host_compiler.as_ref();
    let host = host::for_target(services.env, services.cuda()?, services.cache, explicit)?;
    Nvcc::new(unit, dialect, host, services)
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
        all.overloaded.append(&mut one.overloaded);
        all.inputs.extend(one.inputs);
        all.diagnostics = all.diagnostics.and(one.diagnostics);
    }
    Ok(all)
}
