//! A module whose device code is linked: the relocatable code of its files becomes one object.
//!
//! Link-time optimisation gives PTX for the whole module, which is then assembled like any other.
//! Without it, or where kernels launch kernels, cubins are linked, and no PTX can be embedded.

use model::binary::Format;
use model::compiled::Compiled;
use model::digest::Blob;
use model::error::{self, Result, gather};
use model::inputs::Inputs;
use model::options::Link;
use model::plan::{Dialect, ModulePlan};
use model::target::{Arch, Code, Target};

use super::frontend::Frontend;
use super::views;
use crate::backend::messages::Said;
use crate::backend::nvcc::Nvcc;
use crate::backend::nvlink::{Linking, Mode};
use crate::backend::product::Product;
use crate::backend::ptxas::{self, Assembly, Origin, Wanted};
use crate::context::Services;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

/// It is in the names of the device runtime's functions, which launch kernels and manage streams.
const DEVICE_RUNTIME: &str = " __cudaCDP";

/// One file's PTX or IR.
type Piece<'a> = (Unit<'a>, Blob);

pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<Gathered> {
    let jobs = services.runner.jobs;
    let host = services.host_compiler(plan.options.host_compiler.as_deref())?;
    let frontends =
        gather(Unit::each_of_module(plan).into_iter().map(|unit| {
            Ok(Frontend::nvcc(Nvcc::new(unit, Dialect::Cuda, host.clone(), services)?))
        }))?;
    let linker = Linker { plan, frontends: &frontends, services };
    let targets = plan.targets.built_for_nvidia();
    let describe = || jobs.map(&frontends, &views::describe);
    let link =
        || per_target::compile_each(plan, &targets, jobs, &|&(arch, code)| linker.link(arch, code));
    let (described, products) = jobs.join(&describe, &link);

    let mut gathered = Gathered { products: products?, ..Gathered::default() };
    for of_file in gather(described)? {
        gathered.add(of_file);
    }
    views::sort_by_target(&mut gathered.views);
    Ok(gathered)
}

struct Linker<'a> {
    plan: &'a ModulePlan,
    /// One for each of the module's files.
    frontends: &'a [Frontend<'a>],
    services: Services<'a>,
}

impl Linker<'_> {
    fn link(&self, arch: Arch, code: Code) -> Result<Product> {
        let Self { plan, frontends, services } = *self;
        let built = gather(services.runner.jobs.map(frontends, &|frontend| frontend.build(arch)))?;
        let mut pieces = Vec::new();
        let mut said = Said::default();
        let mut inputs = Inputs::default();
        for (frontend, (entry, read)) in frontends.iter().zip(built) {
            pieces.push((frontend.unit, entry.blob));
            said = said.and(entry.facts.said);
            inputs.extend(read);
        }
        // The files all have the same options.
        let options = ptxas::options(&plan.options, &frontends[0].ptxas_options(arch)?);

        let mut product = if plan.options.link == Link::Optimised {
            self.optimise(&pieces, arch, code, &options)?
        } else {
            self.link_cubins(&pieces, arch, &options)?
        };
        product.compiled.options = plan.options.summary();
        Ok(product.after(said, inputs))
    }

    fn optimise(
        &self,
        pieces: &[Piece],
        arch: Arch,
        code: Code,
        options: &[String],
    ) -> Result<Product> {
        let unit = Unit::of_module(self.plan);
        let inputs = pieces.iter().map(|(file, ir)| (&*file.source.path, ir.clone())).collect();
        let ptx = Linking { unit, arch, inputs, mode: Mode::IrToPtx }.run(self.services)?.blob;
        if needs_runtime(&ptx) {
            return self.link_cubins(&[(unit, ptx)], arch, options);
        }
        let assembly = Assembly { unit, arch, ptx: &ptx, origin: Origin::Generated, options };
        assembly.product(self.plan, code, self.services)
    }

    fn link_cubins(&self, pieces: &[Piece], arch: Arch, options: &[String]) -> Result<Product> {
        let Self { plan, services, .. } = *self;
        if plan.formats.contains(&Format::Ptx) {
            let problem = "linked code has PTX only with `lto(true)`, and only if no kernel launches another. Remove `Format::Ptx` from its module's `formats`";
            return Err(error::in_source(&plan.source().path, problem));
        }
        let assembled = gather(services.runner.jobs.map(pieces, &|(unit, ptx)| {
            let assembly = Assembly { unit: *unit, arch, ptx, origin: Origin::Generated, options };
            assembly.run(Wanted::Relocatable, services)
        }))?;

        let mut compiled = Compiled::new(Target::Nvidia(arch), Code::Real);
        let mut said = Said::default();
        let mut inputs = Vec::new();
        for ((file, _), cubin) in pieces.iter().zip(assembled) {
            inputs.push((&*file.source.path, cubin.blob));
            compiled.spills.extend(cubin.facts.spills);
            said = said.and(cubin.facts.said);
        }
        let has_runtime = pieces.iter().any(|(_, ptx)| needs_runtime(ptx));
        let mode = if has_runtime { Mode::CubinsWithRuntime } else { Mode::Cubins };
        let linked = Linking { unit: Unit::of_module(plan), arch, inputs, mode }.run(services)?;

        // The files' PTX is not embedded. It is kept for its declarations, which give the parameters.
        let texts: Vec<&[u8]> = pieces.iter().map(|(_, ptx)| &**ptx).collect();
        compiled.ptx = Some(texts.join(&b'\n').into());
        compiled.owns_ptx = false;
        compiled.cubin = Some(linked.blob);
        compiled.cubin_options = options.to_vec();
        Ok(Product::new(compiled, said.and(linked.facts)))
    }
}

fn needs_runtime(ptx: &[u8]) -> bool {
    String::from_utf8_lossy(ptx).contains(DEVICE_RUNTIME)
}
