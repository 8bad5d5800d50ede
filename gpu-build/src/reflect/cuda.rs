//! The views of a CUDA source, from debug compiles of it.

use std::collections::HashSet;

use super::View;
use super::probe::{self, Probe};
use super::view::{self, DebugUnit};
use crate::cache::{Entry, Inputs};
use crate::compile::{Frontend, Purpose, Unit};
use crate::error::{Error, Result};
use crate::plan::ModulePlan;
use crate::session::Session;
use crate::target::{Arch, Target};

/// A round can complete a struct whose members then need a round of their own.
const MAX_ROUNDS: usize = 12;

/// One view for each declared target that compiles. A target that this build leaves out need not.
pub(crate) fn views(
    plan: &ModulePlan,
    frontend: &Frontend,
    session: &Session,
) -> Result<Vec<(Target, View)>> {
    let is_built = |arch: &Arch| plan.targets.built.contains_key(&Target::Nvidia(*arch));
    let mut archs: Vec<_> = plan.targets.declared.iter().filter_map(Target::nvidia).collect();
    archs.sort_by_key(|arch| std::cmp::Reverse((is_built(arch), *arch)));
    let Some((&first, rest)) = archs.split_first() else { return Ok(Vec::new()) };
    let reflect = |arch, hint: &Probe| {
        let key = frontend
            .key("view", arch)
            .with(&plan.options.defines)
            .with(&plan.instances)
            .with_own_code();
        let (entry, inputs) =
            session.cache.tracked(key, || reflect(plan, frontend, arch, hint, session))?;
        session.watch(&plan.name, &inputs);
        Ok::<Reflected, Error>(entry.facts)
    };
    let leader = reflect(first, &Probe::default());
    let followers = match &leader {
        Ok(leader) if !leader.may_vary => rest.iter().map(|_| Ok(leader.view.clone())).collect(),
        Err(_) if is_built(&first) => Vec::new(),
        _ => {
            let hint = leader.as_ref().map(|leader| leader.probe.clone()).unwrap_or_default();
            session.jobs.map(rest, |arch| reflect(*arch, &hint).map(|reflected| reflected.view))
        }
    };
    let (mut views, mut refusal) = (Vec::new(), None);
    for (arch, result) in
        archs.iter().zip([leader.map(|leader| leader.view)].into_iter().chain(followers))
    {
        match result {
            Ok(view) => views.push((Target::Nvidia(*arch), view)),
            Err(error) if error.is_refusal() && !is_built(arch) => _ = refusal.get_or_insert(error),
            Err(error) => return Err(error),
        }
    }
    views.sort_by(|a, b| a.0.cmp(&b.0));
    refusal.filter(|_| views.is_empty()).map_or(Ok(views), Err)
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Reflected {
    view: View,
    /// Whether another target could see other declarations.
    may_vary: bool,
    /// The probe that was needed, which is likely to be the one that other targets need.
    probe: Probe,
}

fn reflect(
    plan: &ModulePlan,
    frontend: &Frontend,
    arch: Arch,
    hint: &Probe,
    session: &Session,
) -> Result<(Entry<Reflected>, Inputs)> {
    let compile = |probe: &Probe| {
        let (ptx, inputs) = frontend.run(&Unit {
            plan,
            arch,
            purpose: Purpose::Reflect { probe: &probe.text() },
        })?;
        let unit = DebugUnit::parse(&ptx)
            .map_err(|problem| Error::in_source(&plan.source.path, problem))?;
        Ok((unit, inputs))
    };
    let (mut probe, (mut unit, mut inputs)) = match compile(hint) {
        Err(Error::Compile { .. }) if !hint.is_empty() => {
            (Probe::default(), compile(&Probe::default())?)
        }
        result => (hint.clone(), result?),
    };
    let mut refused = HashSet::new();
    for _ in 0..MAX_ROUNDS {
        let next = probe::write(&unit, &plan.instances, &refused);
        if next.asks_nothing_beyond(&probe) {
            break;
        }
        match compile(&next) {
            Ok(result) => (probe, (unit, inputs)) = (next, result),
            // What cannot be asked is inferred, so a refused probe never fails the build.
            Err(error) if error.is_refusal() => {
                let blamed = next.lines_blamed_in(&error.to_string());
                match blamed.is_empty() {
                    true if frontend.has_fallback(plan) => return Err(error),
                    true => break,
                    false => refused.extend(blamed),
                }
            }
            Err(error) => return Err(error),
        }
    }
    let view = view::read(&unit, &plan.source.path, plan.instances.len(), &inputs, &session.env)?;
    let may_vary = mentions_target(plan, &inputs);
    Ok((Entry::new(Reflected { view, may_vary, probe }, []), inputs))
}

/// A source can tell targets apart only through macros such as `__CUDA_ARCH__`, `CUB_PTX_ARCH`,
/// `__CUDA_FEAT_SM90_ALL` and `NV_IF_TARGET`. Should one slip through, the check against each
/// target's real code still catches a kernel that is missing or differs.
fn mentions_target(plan: &ModulePlan, inputs: &Inputs) -> bool {
    let mentions = |text: &str| {
        ["ARCH", "__CUDA_FEAT", "NV_IF", "NV_DISPATCH", "NV_PROVIDES", "NV_TARGET"]
            .iter()
            .any(|sign| text.contains(sign))
    };
    let is_tuned_by_target = |path: &std::path::PathBuf| {
        path.iter().any(|part| part == "cub" || part == "thrust" || part == "mma.h")
    };
    plan.options.defines.values().any(|definition| mentions(&definition.value))
        || plan.instances.iter().any(|instance| mentions(&instance.expression))
        || inputs.system.iter().any(is_tuned_by_target)
        || inputs.own.iter().any(|path| {
            std::fs::read(path).map_or(true, |text| mentions(&String::from_utf8_lossy(&text)))
        })
}
