//! IR becomes PTX, by LLVM or libNVVM, or an AMD code object, by LLVM and lld.

use std::path::Path;

use formats::ptx;
use model::digest::Blob;
use model::error::{Error, Result, Verdict};
use model::options::{DebugInfo, Ir};
use model::plan::ModulePlan;
use model::target::{Arch, Code, Target, Vendor};
use services::cache::Entry;
use services::env::Env;
use services::files;
use services::jobs::Stage;
use services::toolkit::programs;

use super::llvm::{self, Failure, Generated, Llvm, Program, Request, USE_A_NEWER_ONE};
use super::product::Product;
use super::ptxas::{self, Assembly, Origin};
use super::{lld, nvvm, ptx_version};
use crate::context::Services;
use crate::unit::Unit;

/// What the names of the functions in ROCm's device libraries start with.
const ROCM_PREFIXES: [&str; 2] = ["__ocml_", "__ockl_"];

pub(crate) fn generate(
    plan: &ModulePlan,
    program: &Program,
    code: Code,
    services: Services,
) -> Result<Product> {
    let llvm = llvm::get(services.env)?;
    let generator = Generator { plan, unit: Unit::of_module(plan), llvm, services };
    let mut request = generator.request(program)?;
    let (generated, mut product) = match program.target.nvidia() {
        Some(arch) => generator.for_nvidia(&mut request, arch, code)?,
        None => generator.for_amd(&mut request, code)?,
    };
    product.compiled.bitcode = Some(generated.bitcode.into());
    product.compiled.intermediates = generated.intermediates;
    product.compiled.options = summary(&request);
    for warning in generated.warnings {
        product.diagnostics.warnings.push(format!("{}: {warning}", plan.source().path.display()));
    }
    Ok(product)
}

/// The options of an object, for the record.
fn summary(request: &Request) -> Vec<String> {
    let mut options = vec![format!("-O{}", request.level), request.features.clone()];
    options.extend(request.fast.then(|| "fast".into()));
    options.extend(request.ftz.then(|| "ftz".into()));
    options
}

/// Reads one of the vendor's libraries.
fn library(path: &Path, env: &Env) -> Result<Ir> {
    env.watch_file(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    Ok(Ir { name, bytes: files::read(path)?.into() })
}

struct Generator<'a> {
    plan: &'a ModulePlan,
    unit: Unit<'a>,
    llvm: &'a dyn Llvm,
    services: Services<'a>,
}

impl Generator<'_> {
    /// Makes a request that has only the user's libraries.
    fn request(&self, program: &Program) -> Result<Request> {
        let ModulePlan { options, ir, .. } = self.plan;
        let target = &program.target;
        let mut features = ir.features_for(target.vendor());
        match target.vendor() {
            Vendor::Nvidia if features.iter().any(|feature| feature.starts_with("+ptx")) => {}
            Vendor::Nvidia => {
                features.push(ptx_version::feature(self.unit, self.llvm, self.services)?)
            }
            Vendor::Amd => {
                let lanes = if ir.amd.is_wave64(&target.to_string()) { 64 } else { 32 };
                features.push(format!("+wavefrontsize{lanes}"));
                features.extend(model::amd::llvm_features(&target.to_string()));
            }
        }
        let default_level = if options.debug == DebugInfo::Full { 0 } else { 3 };
        Ok(Request {
            program: program.clone(),
            libraries: ir.libraries.clone(),
            features: features.join(","),
            level: options.opt_level.unwrap_or(default_level),
            fast: options.fast_math,
            ftz: options.ftz.unwrap_or(options.fast_math),
            amd: ir.amd.clone(),
            debug: options.debug,
            keep_intermediates: options.intermediates.are_kept,
        })
    }

    fn for_nvidia(
        &self,
        request: &mut Request,
        arch: Arch,
        code: Code,
    ) -> Result<(Generated, Product)> {
        let Self { plan, unit, services, .. } = *self;
        request.libraries.push(library(&services.cuda()?.libdevice()?, services.env)?);
        let mut generated = match &plan.ir.libnvvm {
            Some(options) => nvvm::generate(unit, request, options, services)?,
            None => self.run_llvm(request, None)?,
        };
        let ptx = Blob::from(std::mem::take(&mut generated.code));
        // For a processor that it does not know, LLVM only prints a note and picks another.
        if ptx::header(&ptx).is_ok_and(|header| header.target != arch) {
            let target = Target::Nvidia(arch);
            let output = format!("{} does not know {target}", self.llvm.identity());
            let hint = format!("leave it out of the module's `archs`; or {USE_A_NEWER_ONE}");
            return Err(unit.refusal(Some(target), output).with_hint(hint));
        }
        let options = ptxas::options(unit.options, &ptxas::implied_options(unit.options));
        let assembly =
            Assembly { unit, arch, ptx: &ptx, origin: Origin::Generated, options: &options };
        Ok((generated, assembly.product(plan, code, services)?))
    }

    fn for_amd(&self, request: &mut Request, code: Code) -> Result<(Generated, Product)> {
        let env = self.services.env;
        // IR that calls nothing in ROCm's libraries does without them, and only LLVM can tell.
        let mut no_rocm = None;
        match programs::device_libraries(env, self.plan.ir.rocm.as_deref()) {
            Ok(paths) => {
                for path in paths {
                    request.libraries.push(library(&path, env)?);
                }
            }
            Err(not_found) => no_rocm = Some(not_found),
        }
        let mut generated = self.run_llvm(request, no_rocm)?;
        let objects = [std::mem::take(&mut generated.code).into()];
        let product = lld::link(self.unit, &request.program.target, code, &objects, self.services)?;
        Ok((generated, product))
    }

    /// `no_rocm` is the error for IR that turns out to need ROCm's libraries, if they were not found.
    fn run_llvm(&self, request: &Request, no_rocm: Option<Error>) -> Result<Generated> {
        let Self { unit, llvm, services, .. } = *self;
        let target = &request.program.target;
        let explain = |failure: Failure| {
            let is_in_rocm =
                |name: &String| ROCM_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            match no_rocm {
                Some(not_found) if failure.undefined.iter().any(is_in_rocm) => not_found,
                _ => unit.refusal(Some(target.clone()), failure.message),
            }
        };
        let key =
            services.cache.with_own_code(llvm.identity().key("llvm", services.cache)).with(request);
        let entry = services.cache.pure(key, || {
            // Should LLVM crash, Cargo shows this.
            eprintln!("LLVM is compiling {} for {target}", unit.source.path.display());
            let job = unit.job(Some(target.clone()), Stage::Compile);
            Ok(pack(services.runner.run(job, |_| Ok(llvm.generate(request)))?.map_err(explain)?))
        })?;
        Ok(unpack(entry))
    }
}

/// A cache entry has one blob, so the files are stored one after another. These are their lengths.
struct Lengths {
    bitcode: usize,
    code: usize,
    intermediates: Vec<(String, usize)>,
}

model::codec!(struct Lengths { bitcode, code, intermediates });

/// The facts are the lengths and the warnings.
fn pack(generated: Generated) -> Entry<(Lengths, Vec<String>)> {
    let Generated { bitcode, code, intermediates, warnings } = generated;
    let mut lengths =
        Lengths { bitcode: bitcode.len(), code: code.len(), intermediates: Vec::new() };
    let mut bytes = [bitcode, code].concat();
    for (extension, file) in intermediates {
        lengths.intermediates.push((extension, file.len()));
        bytes.extend(file);
    }
    Entry::new((lengths, warnings), bytes)
}

fn unpack(entry: Entry<(Lengths, Vec<String>)>) -> Generated {
    let (lengths, warnings) = entry.facts;
    let mut rest = &*entry.blob;
    let mut take = |length| rest.split_off(..length).unwrap_or_default().to_vec();
    let bitcode = take(lengths.bitcode);
    let code = take(lengths.code);
    let files = lengths.intermediates.into_iter().map(|(name, length)| (name, take(length)));
    Generated { bitcode, code, intermediates: files.collect(), warnings }
}
