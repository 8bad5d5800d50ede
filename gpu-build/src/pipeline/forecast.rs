//! The first steps of a build alone, which say what it is going to be for.

use compile::Services;
use model::error::Result;
use model::target::{Capability, Release, Target};

use super::outcome::Cuda;
use super::{Pipeline, prebuilt};
use crate::plan;

#[derive(Debug)]
pub(crate) struct Forecast {
    /// In ascending order.
    pub targets: Vec<Target>,
    /// The lowest NVIDIA target of the build's list.
    pub lowest: Option<Capability>,
    pub release: Option<Release>,
    pub cuda: Option<Cuda>,
}

pub(super) fn run(pipeline: &Pipeline) -> Result<Forecast> {
    let Pipeline { build, goal, services: Services { env, toolkit, .. }, .. } = *pipeline;
    // The script's settings may follow from the answer. It has to be the one that the export got, or
    // the bundle would never match.
    if let Some(bundle) = prebuilt::likely_bundle(pipeline)? {
        return Ok(Forecast {
            targets: bundle.targets.iter().map(|(target, _)| target.clone()).collect(),
            lowest: plan::lowest_of(bundle.targets.iter().map(|(target, _)| target)),
            release: bundle.release(),
            cuda: toolkit.get().ok().map(|toolkit| Cuda::of(toolkit, env)),
        });
    }
    let (targets, lowest) =
        plan::targets_alone(build.options.archs.as_deref(), goal, env, toolkit)?;
    let cuda = toolkit.if_used().map(|toolkit| Cuda::of(toolkit, env));
    Ok(Forecast { targets, lowest, release: cuda.as_ref().map(|cuda| cuda.release), cuda })
}
