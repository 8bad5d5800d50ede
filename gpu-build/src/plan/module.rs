//! Plans one module.

use std::collections::BTreeSet;

use model::binary::Format;
use model::contract::Contract;
use model::error::{self, Result, gather};
use model::language::{Ability, Production, Profile, Reach};
use model::options::{CompileOptions, DebugInfo, IrOptions, Link};
use model::plan::ModulePlan;
use model::target::{Capability, Targets, Vendor};

use super::build_targets::{BuildTargets, Demands};
use super::{Languages, ModuleRequest, check, instances, ir_options, options, signature};
use crate::settings::Layered;

/// CUDA Tile has no code for an older GPU.
const OLDEST_FOR_TILE: Capability = Capability(80);

pub(crate) struct PlannedModule {
    /// What its language is given.
    pub plan: ModulePlan,
    pub profile: &'static Profile,
    /// The settings that it was planned from.
    pub settings: Layered,
    pub contracts: Vec<Contract>,
}

pub(super) fn plan(
    request: ModuleRequest,
    languages: &Languages,
    build: &BuildTargets,
) -> Result<PlannedModule> {
    let ModuleRequest { settings, profile, options, contracts } = request;
    let Layered { path, sources, own, options: all, .. } = &settings;
    let env = build.machine.env;
    let fits = check::fits_language(&settings, profile, languages);
    let asked =
        error::both(instances::instances(&settings, profile), instances::families(&settings));
    let ((instances, families), ()) = error::both(asked, fits)?;
    let ir = ir_options::resolve(&settings, env)?;
    let vendor = ir.triple.as_ref().map(|(vendor, _)| *vendor);
    let mut options = options?;
    // A build's flags reach its modules in other languages too.
    if !profile.has(Ability::NvccPhases) {
        (options.has_optix_ir, options.tile) = Default::default();
    }
    let floor = if options.tile.is_built() { OLDEST_FOR_TILE } else { Capability(0) };
    let with_floor = |reach: Reach| Reach { floor: reach.floor.max(floor), ..reach };
    let targets = match profile.production {
        Production::Compiled => build.meet(&Demands {
            source: &sources[0].path,
            reach: with_floor((languages.reach)(&sources[0], vendor, env)?),
            archs: own.options.archs.as_deref(),
            min_arch: own.min_arch.as_deref(),
            select: &all.select.clone().unwrap_or_default(),
        })?,
        Production::ReadyMade | Production::Custom => Targets::default(),
    };
    options::drop_missing_fast_compile(&mut options, &targets, build.machine)?;
    options.link = link(&settings, profile, &options);
    let formats = formats(&settings, profile, &options, &ir, &targets)?;
    options.has_optix_ir = formats.contains(&Format::OptixIr);

    let plan = ModulePlan {
        path: path.clone(),
        name: path.join("::"),
        sources: sources.clone(),
        formats,
        section: all.section.clone(),
        instances,
        families,
        signatures: gather(
            own.signatures.iter().map(|(kernel, list)| signature::parse(kernel, list)),
        )?,
        options,
        ir,
        targets,
    };
    if plan.options.link != Link::None {
        check::linkable(&plan, languages)?;
    }
    check::phases(&plan)?;
    Ok(PlannedModule { plan, profile, settings, contracts })
}

/// Several sources are always linked. One is linked if its options ask for that and its language can.
fn link(settings: &Layered, profile: &Profile, options: &CompileOptions) -> Link {
    let is_asked_for = options.link != Link::None && profile.has(Ability::Linking);
    if settings.sources.len() == 1 && !is_asked_for {
        return Link::None;
    }
    let wants_lto = settings.options.lto == Some(true) || options.link == Link::Optimised;
    // nvcc cannot optimise debug code at link time.
    if wants_lto && options.debug != DebugInfo::Full { Link::Optimised } else { Link::Separate }
}

/// Those asked for that the source can have, and a default for each vendor that then has none.
fn formats(
    settings: &Layered,
    profile: &Profile,
    options: &CompileOptions,
    ir: &IrOptions,
    targets: &Targets,
) -> Result<BTreeSet<Format>> {
    let asked = match settings.options.formats.as_deref() {
        Some([]) => return Err(error::setting("formats([])", "name at least one format")),
        asked => asked.unwrap_or_default(),
    };
    let mut formats = BTreeSet::new();
    let mut choose = |possible: &[Format], default: Format| {
        let mut chosen: Vec<_> = asked.iter().map(|format| format.planned()).collect();
        chosen.extend(options.has_optix_ir.then_some(Format::OptixIr));
        chosen.retain(|format| possible.contains(format));
        if chosen.is_empty() {
            chosen.push(default);
        }
        formats.extend(chosen);
    };
    if targets.declares(Vendor::Nvidia) || profile.production == Production::ReadyMade {
        let mut possible = vec![Format::Fatbin, Format::Cubin];
        if !options.tile.is_built() {
            possible.push(Format::Ptx);
            possible.extend(profile.has(Ability::NvccPhases).then_some(Format::OptixIr));
        }
        // libNVVM gives no bitcode back.
        if profile.has(Ability::NvidiaBitcode) && ir.libnvvm.is_none() {
            possible.push(Format::Bitcode);
        }
        choose(&possible, Format::Fatbin);
    }
    if targets.declares(Vendor::Amd) {
        choose(&[Format::Hsaco, Format::Bitcode], Format::Hsaco);
    }
    Ok(formats)
}
