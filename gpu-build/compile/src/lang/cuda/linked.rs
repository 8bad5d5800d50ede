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
use model::plan::ModulePlan;
use model::target::{Arch, Code, Target};

use super::cached::CachedCompiler;
use super::views;
use crate::backend::messages::Diagnostics;
use crate::backend::nvlink::{Linking, Mode};
use crate::backend::product::Product;
use crate::backend::ptxas::{Assembly, Origin, Wanted};
use crate::context::Services;
use crate::nvcc::module::ModuleSource;
use crate::route::per_target::{self, Gathered};
use crate::unit::Unit;

/// It is in the names of the device runtime's functions, which launch kernels and manage streams.
const DEVICE_RUNTIME: &str = " __cudaCDP";

/// One file's PTX or IR.
type Piece<'a> = (Unit<'a>, Blob);

/// Also gives the report's lines on the compiler.
pub(super) fn compile(plan: &ModulePlan, services: Services) -> Result<(Gathered, Vec<String>)> {
    let jobs = services.runner.jobs;
    let units = Unit::each_of_module(plan);
    let sources = gather(units.iter().map(|unit| ModuleSource::new(*unit, services)))?;
    let mut compilers = Vec::new();
    for (unit, source) in units.into_iter().zip(&sources) {
        compilers.push(CachedCompiler { unit, services, compiler: source.compiler() });
    }
    let linker = Linker { plan, compilers: &compilers, services };
    let targets = plan.targets.built_for_nvidia();
    let describe = || jobs.map(&compilers, &views::describe);
    let link =
        || per_target::compile_each(plan, &targets, jobs, &|&(arch, code)| linker.link(arch, code));
    let (described, products) = jobs.join(&describe, &link);
    if products.as_ref().is_err_and(|error| sources[0].is_worth_retrying(error)) {
        return compile(plan, services);
    }

    let mut gathered = Gathered { products: products?, ..Gathered::default() };
    for of_file in gather(described)? {
        gathered.add(of_file);
    }
    views::sort_by_target(&mut gathered.views);
    let mut notes = vec!["by nvcc, since the device code is linked".to_owned()];
    notes.extend(sources.iter().flat_map(ModuleSource::report));
    Ok((gathered, notes))
}

struct Linker<'a> {
    plan: &'a ModulePlan,
    /// One for each of the module's files.
    compilers: &'a [CachedCompiler<'a>],
    services: Services<'a>,
}

impl Linker<'_> {
    fn link(&self, arch: Arch, code: Code) -> Result<Product> {
        let Self { plan, compilers, services } = *self;
        let built = gather(services.runner.jobs.map(compilers, &|cached| cached.build(arch)))?;
        let mut pieces = Vec::new();
        let mut diagnostics = Diagnostics::default();
        let mut inputs = Inputs::default();
        for (cached, (entry, read)) in compilers.iter().zip(built) {
            pieces.push((cached.unit, entry.blob));
            diagnostics = diagnostics.and(entry.facts);
            inputs.extend(read);
        }
        // The files all have the same options.
        let options = compilers[0].compiler.ptxas_options(arch)?;

        let mut product = if plan.options.link == Link::Optimised {
            self.optimise(&pieces, arch, code, &options)?
        } else {
            self.link_cubins(&pieces, arch, &options)?
        };
        product.compiled.options = plan.options.summary();
        Ok(product.after(diagnostics, inputs))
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
        assembly.product_by(self.plan, code, &|wanted| {
            self.compilers[0].compiler.assemble(&assembly, wanted)
        })
    }

    fn link_cubins(&self, pieces: &[Piece], arch: Arch, options: &[String]) -> Result<Product> {
        let Self { plan, services, .. } = *self;
        if plan.formats.contains(&Format::Ptx) {
            let problem = "linked code has PTX only with `lto(true)`, and only if no kernel launches another. Remove `Format::Ptx` from its module's `formats`";
            return Err(error::in_source(&plan.source().path, problem));
        }
        let assembled = gather(services.runner.jobs.map(pieces, &|(unit, ptx)| {
            let assembly = Assembly { unit: *unit, arch, ptx, origin: Origin::Generated, options };
            self.compilers[0].compiler.assemble(&assembly, Wanted::Relocatable)
        }))?;

        let mut compiled = Compiled::new(Target::Nvidia(arch), Code::Real);
        let mut diagnostics = Diagnostics::default();
        let mut inputs = Vec::new();
        for ((file, _), cubin) in pieces.iter().zip(assembled) {
            diagnostics = diagnostics.and(cubin.facts.diagnostics_of(*file));
            inputs.push((&*file.source.path, cubin.blob));
            compiled.spills.extend(cubin.facts.spills);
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
        Ok(Product::new(compiled, diagnostics.and(linked.facts)))
    }
}

fn needs_runtime(ptx: &[u8]) -> bool {
    String::from_utf8_lossy(ptx).contains(DEVICE_RUNTIME)
}
