//! One module's way through compile, reflect and package.

use crate::binary::Binary;
use crate::compile::{self, Compiled, Frontend};
use crate::error::{Error, Result, gather};
use crate::files;
use crate::interface::{Interface, SpillBytes};
use crate::package;
use crate::plan::{Language, ModulePlan};
use crate::reflect::{self, View};
use crate::session::Session;
use crate::settings::Spills;
use crate::target::Target;

pub(super) fn build(plan: &ModulePlan, session: &Session) -> Result<Binary> {
    let (interface, mut package, toolkit) = if plan.source.language.is_ready_made() {
        let found = reflect::ready_made(plan, session)?;
        (
            reflect::merge(plan, &found.views, &found.facts)?,
            package::ready_made(plan, &found.objects, session)?,
            None,
        )
    } else {
        let (compiled, views) = compile_and_view(plan, session)?;
        compiled.iter().for_each(|unit| session.tell(&plan.name, &unit.said));
        keep_intermediates(plan, &compiled, session)?;
        let facts = gather(
            compiled
                .iter()
                .map(|unit| Ok((unit.target.clone(), reflect::facts(plan, unit, session)?))),
        )?;
        let interface = reflect::merge(plan, &views, &facts)?;
        if !views.is_empty() {
            report_on(plan, &interface, session)?;
        }
        let is_nvidia = compiled.iter().any(|unit| unit.ptx.is_some());
        let toolkit =
            session.toolkit_if_used().filter(|_| is_nvidia).map(|toolkit| toolkit.release);
        (interface, package::compiled(plan, &compiled, session)?, toolkit)
    };
    package.custom = compile::custom::compile(plan, session)?;
    Ok(Binary {
        path: plan.path.clone(),
        source: reflect::shown_path(&plan.source.path),
        formats: plan.formats.clone(),
        section: plan.section.clone(),
        requirement: plan.targets.requirement.clone(),
        toolkit,
        interface,
        package,
    })
}

type Views = Vec<(Target, View)>;

/// The code for each built target, and the view from each declared one; NVIDIA's come first.
fn compile_and_view(plan: &ModulePlan, session: &Session) -> Result<(Vec<Compiled>, Views)> {
    let (mut compiled, mut views): (_, Views) = match plan.source.language {
        Language::Ptx => {
            let (compiled, view) = (compile::ptx(plan, session)?, reflect::ptx_view(plan)?);
            let mut targets = plan.targets.declared.clone();
            targets.extend(compiled.iter().map(|unit| unit.target.clone()));
            (compiled, targets.into_iter().map(|target| (target, view.clone())).collect())
        }
        Language::Cuda if !plan.files.is_empty() => {
            let frontends = gather(plan.files.iter().map(|file| Frontend::nvcc(file, session)))?;
            let files: Vec<_> = plan.files.iter().zip(&frontends).collect();
            let views = || {
                session
                    .jobs
                    .map(&files, |(file, frontend)| reflect::cuda_views(file, frontend, session))
            };
            let (views, compiled) =
                session.jobs.join(views, || compile::linked(plan, &frontends, session));
            let (compiled, mut views) = (compiled?, gather(views)?.concat());
            views.sort_by(|a, b| a.0.cmp(&b.0));
            (compiled, views)
        }
        Language::Cuda
            if !plan.targets.declared.iter().all(|target| plan.goes_through_llvm(target)) =>
        {
            compile::with_frontend(plan, session, |frontend| {
                let views = || reflect::cuda_views(plan, frontend, session);
                let (views, compiled) =
                    session.jobs.join(views, || compile::cuda(plan, frontend, session));
                // The real compile's errors come first: they cover all targets, and have hints.
                Ok((compiled?, views?))
            })?
        }
        _ => Default::default(),
    };
    let (lowered, from_ir) = compile::through_llvm(plan, session)?;
    compiled.extend(from_ir);
    for ir in &lowered {
        views.push((ir.program.target.clone(), reflect::ir_view(plan, ir, session)?));
    }
    Ok((compiled, views))
}

fn keep_intermediates(plan: &ModulePlan, compiled: &[Compiled], session: &Session) -> Result<()> {
    let own_folder = || session.output(format!("{}.intermediates", session.name));
    let folder = plan.options.intermediates.folder.clone().unwrap_or_else(own_folder);
    for unit in compiled.iter().filter(|_| plan.keep_intermediates) {
        let objects =
            unit.objects().map(|(format, bytes)| (format!("{format:?}").to_lowercase(), &**bytes));
        for (extension, bytes) in unit
            .intermediates
            .iter()
            .map(|(extension, bytes)| (extension.clone(), &**bytes))
            .chain(objects)
        {
            files::write(
                &folder.join(format!(
                    "{}.{}.{extension}",
                    plan.name.replace(['/', '\\', ':'], "-"),
                    unit.target
                )),
                bytes,
            )?;
        }
    }
    Ok(())
}

/// Tells the user about a module with no kernels, and about spills.
fn report_on(plan: &ModulePlan, interface: &Interface, session: &Session) -> Result<()> {
    let source = plan.source.path.display();
    if interface.kernels.is_empty() {
        session.warn(format!("{source} defines no kernels. A template needs `instantiate`; a file that is only included needs `exclude`"));
    }
    let rows = interface
        .kernels
        .iter()
        .flat_map(|kernel| kernel.resources.iter().map(move |row| (kernel, row)));
    let spilling = rows.filter_map(|(kernel, (target, resources))| {
        let SpillBytes { stores, loads } = resources.spills.filter(|spills| *spills != SpillBytes::default())?;
        let place = kernel.signature.location.as_ref().map_or(source.to_string(), ToString::to_string);
        Some(format!("{place}: `{}` spills registers on {target}: {stores} bytes stored, {loads} bytes loaded", kernel.name))
    });
    match (plan.spills, spilling.collect::<Vec<_>>()) {
        (Spills::Deny, kernels) if !kernels.is_empty() => return Err(Error::Spills { kernels }),
        (Spills::Warn, kernels) => kernels.into_iter().for_each(|line| session.warn(line)),
        _ => {}
    }
    Ok(())
}
