//! Runs the targets that other crates add to a module.

use std::sync::Mutex;

use compile::Services;
use model::digest::Blob;
use model::error::{self, Result, gather};
use model::inputs::Inputs;
use services::jobs::{Job, Stage};
use services::lock;

use crate::plan::PlannedModule;
use crate::settings::CustomJob;

/// Each custom target's name and object. The files that they depend on are added to `inputs`.
pub(super) fn compile(
    module: &PlannedModule,
    inputs: &mut Inputs,
    services: Services,
) -> Result<Vec<(String, Blob)>> {
    let plan = &module.plan;
    let source = &plan.source().path;
    let dependencies = &Mutex::default();
    let objects = gather(module.settings.options.custom_targets.iter().map(|target| {
        let name = target.name().to_owned();
        let cost = compile::cost_of(plan.source());
        let job = Job { owner: &plan.name, target: None, stage: Stage::Compile, cost };
        let bytes = services.runner.run(job, |scratch| {
            let (options, scratch) = (&plan.options, scratch.path());
            let bytes = target.compile(&CustomJob { source, options, scratch, dependencies });
            bytes.map_err(|cause| error::refusal(source, vec![name.clone()], cause.to_string()))
        })?;
        Ok((name, bytes.into()))
    }))?;
    inputs.own.extend(lock(dependencies).iter().map(|path| services.env.shorten(path)));
    Ok(objects)
}
