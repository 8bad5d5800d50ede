//! Refuses the settings of a module that do not fit its sources.

use model::error::{self, Result};
use model::language::{Ability, Production, Profile};
use model::options::CompilerChoice;
use model::paths;
use model::plan::ModulePlan;
use model::target::Vendor;
use model::text::{is_identifier, is_made_of, list};

use super::Languages;
use crate::settings::Layered;

pub(super) fn linkable(plan: &ModulePlan, languages: &Languages) -> Result<()> {
    let fail = |problem: &str| Err(error::setting(format!("module({:?})", plan.name), problem));
    for source in &plan.sources {
        if !(languages.profile)(source).has(Ability::Linking) {
            let file = source.path.display();
            return fail(&format!(
                "only CUDA sources can be linked, and {file} is not one. Give it a module of its own"
            ));
        }
    }
    if plan.targets.declares(Vendor::Amd) {
        return fail(
            "device linking is for NVIDIA targets. For AMD, `#include` the sources from one file",
        );
    }
    if plan.options.compiler == CompilerChoice::Nvrtc {
        return fail("device linking needs nvcc. Remove `compiler(Compiler::Nvrtc)`");
    }
    Ok(())
}

/// Refuses OptiX-IR and Tile kernels where nvcc does not make them of one source.
pub(super) fn phases(plan: &ModulePlan) -> Result<()> {
    let options = &plan.options;
    let what = match (options.has_optix_ir, options.tile.is_built()) {
        (_, true) => "a module of Tile kernels",
        (true, _) => "OptiX-IR",
        _ => return Ok(()),
    };
    let problem = if options.compiler == CompilerChoice::Nvrtc {
        "needs nvcc. Remove `compiler(Compiler::Nvrtc)`"
    } else if plan.is_linked() {
        "is made of one source, and is not linked. Give it a module of its own, with no fatbin or cubin if it is relocatable"
    } else {
        return Ok(());
    };
    Err(error::setting(format!("module({:?})", plan.name), format!("{what} {problem}")))
}

/// Refuses the settings that are malformed, or mean nothing for the module's language.
pub(super) fn fits_language(
    settings: &Layered,
    profile: &Profile,
    languages: &Languages,
) -> Result<()> {
    let Layered { sources, own, options, .. } = settings;
    let file = sources[0].path.display().to_string();
    let mut problems = Vec::new();
    if let Some((kernel, _)) = own.signatures.first()
        && !profile.has(Ability::StatedSignatures)
    {
        let problem = format!("the types in {file} come from the compiler");
        problems.push(error::setting(format!("signature({kernel:?}, …)"), problem));
    }
    if let Some(name) = &own.gpu_module
        && !profile.has(Ability::GpuModules)
    {
        problems
            .push(error::setting(format!("gpu_module({name:?})"), format!("{file} is not MLIR")));
    }
    if !own.cargo_features.is_empty() && !profile.has(Ability::CargoFeatures) {
        let problem = format!("it is for a `rust_crate`, and {file} is not one");
        problems.push(error::setting("cargo_features(…)", problem));
    }
    if let Some(name) = &options.section
        && (name.is_empty() || !is_made_of(name, "_.,$-"))
    {
        let problem = "use letters, digits and `_.,$-`, as in `.nv_fatbin`";
        problems.push(error::setting(format!("section({name:?})"), problem));
    }

    let names: Vec<_> = options.custom_targets.iter().map(|target| target.name()).collect();
    for (index, name) in names.iter().enumerate() {
        if !is_identifier(name) || names[..index].contains(name) {
            let problem = "its name must be an identifier that no other target of the module has";
            problems.push(error::setting(format!("the custom target {name:?}"), problem));
        }
    }
    if profile.production == Production::Custom && names.is_empty() {
        let known = list(languages.scanned.iter().map(|extension| format!(".{extension}")));
        let cure = match paths::extension(&sources[0].path).as_str() {
            "rs" | "toml" => "For kernels in Rust, give their crate's folder to `rust_crate`",
            _ => "Use `embed` for other files",
        };
        let problem = format!("a source's name must end in {known} or .cuh. {cure}");
        problems.push(error::in_source(&sources[0].path, problem));
    }
    error::none_of(problems)
}
