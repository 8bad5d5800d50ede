//! The libraries' way: their sources are compiled side by side, and then archived.

use compile::{Services, library};
use model::error::{Result, gather};
use model::plan::LibraryPlan;

use super::Summary;

pub(super) fn build_all(plans: &[LibraryPlan], services: Services) -> Result<Vec<Summary>> {
    let env = services.env;
    let results = services.runner.jobs.map(plans, &|plan| {
        let compiled = library::compile(plan, services)?;
        env.watch_inputs(&compiled.inputs);
        for warning in &compiled.said.warnings {
            env.warn(warning);
        }
        Ok(compiled)
    });
    // They are archived one after another, since that is the order in which Cargo links them.
    let folder = services.out_dir.own("libraries");
    gather(plans.iter().zip(gather(results)?).map(|(plan, compiled)| {
        library::archive(plan, &compiled.objects, &folder, services.toolkit.get()?, env)?;
        Ok(Summary::of_library(plan, &compiled.objects, compiled.said.log))
    }))
}
