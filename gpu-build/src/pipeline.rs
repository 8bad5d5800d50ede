//! Runs the stages in order: plan, then compile, reflect and package for each module, then emit.

use std::cmp::Reverse;

use crate::compile::{self, Compiled};
use crate::emit::{self, Embedded, ModuleOutput};
use crate::error::{Error, Result, gather};
use crate::files;
use crate::interface::{Interface, SpillBytes};
use crate::package;
use crate::plan::{self, Language, ModulePlan};
use crate::reflect::{self, View};
use crate::report::{ModuleSummary, Report};
use crate::session::Session;
use crate::settings::{Build, Format, Spills};
use crate::target::{Target, list};

pub(crate) fn run(build: &Build) -> Result<Report> {
    let session = Session::new(build)?;
    let result = run_stages(build, &session);
    if result.is_err() {
        session.env.forget_system_files();
    }
    session.env.tell_cargo();
    session.cache.trim();
    if let (Ok(report), Some(_)) = (&result, &session.env.cargo_out_dir) {
        eprint!("{report}");
    }
    result
}

fn run_stages(build: &Build, session: &Session) -> Result<Report> {
    let plans = plan::plan(build, session)?;
    emit::check_names(&plans)?;
    let embedded = embedded_files(build, session)?;
    let mut largest_first: Vec<_> = plans.iter().collect();
    largest_first.sort_by_key(|plan| Reverse(plan.source.content.len()));
    let mut results =
        session.jobs.map(&largest_first, |plan| (&plan.path, build_module(plan, session)));
    results.sort_by_key(|(path, _)| *path);
    let modules = gather(results.into_iter().map(|(_, result)| result))?;
    let generated_file = emit::emit(&modules, &embedded, &build.type_mappings, session)?;
    let (warnings, steps) = session.take_log();
    let toolkit = session
        .toolkit_if_used()
        .map(|toolkit| format!("CUDA {} in {}", toolkit.release, toolkit.root.display()));
    Ok(Report {
        generated_file,
        toolkit,
        modules: modules.iter().map(|module| summary(module, session)).collect(),
        warnings,
        steps,
    })
}

fn build_module<'a>(plan: &'a ModulePlan, session: &Session) -> Result<ModuleOutput<'a>> {
    let (interface, mut package, toolkit) = if plan.source.language.is_ready_made() {
        let found = reflect::ready_made(plan, session)?;
        (
            reflect::merge(plan, &found.views, &found.facts)?,
            package::ready_made(plan, &found.objects, session)?,
            None,
        )
    } else {
        let (compiled, views) = compile_and_view(plan, session)?;
        compiled.iter().flat_map(|unit| &unit.warnings).for_each(|warning| session.warn(warning));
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
    Ok(ModuleOutput { plan, interface, package, toolkit })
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
    let folder = session.output(format!("{}.intermediates", session.name));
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

fn embedded_files(build: &Build, session: &Session) -> Result<Vec<Embedded>> {
    let libdevice = build.embed_libdevice.then(|| Ok((None, session.toolkit()?.libdevice()?)));
    let named =
        build.embeds.iter().map(|(name, path)| Ok((Some(name.clone()), session.env.shorten(path))));
    gather(libdevice.into_iter().chain(named).map(|found: Result<_>| {
        let (name, path) = found?;
        session.env.watch_file(&path);
        Ok(Embedded { name, bytes: files::read(&path)?, path })
    }))
}

fn summary(module: &ModuleOutput, session: &Session) -> ModuleSummary {
    let objects =
        module.package.objects.iter().map(|object| match (object.format, object.target.nvidia()) {
            (Format::Ptx, Some(arch)) => format!("compute_{arch}"),
            (Format::Bitcode, _) => format!("{} bitcode", object.target),
            _ => object.target.to_string(),
        });
    ModuleSummary {
        name: module.plan.name.clone(),
        compiler: session.take_note(&module.plan.name),
        kernels: module.interface.kernels.len(),
        objects: list(objects.chain(module.package.custom.iter().map(|(name, _)| name.clone()))),
        bytes: emit::image_files(module).map(|(_, bytes)| bytes.len()).sum(),
    }
}
