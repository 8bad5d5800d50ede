//! One source as a compiler is given it, whether it is a module's or a library's.

use std::fmt;

use model::digest::Digest;
use model::error::{self, Error};
use model::options::CompileOptions;
use model::plan::{Instance, ModulePlan, Source};
use model::target::{Target, Targets};
use services::jobs::{Cost, Job, Stage};

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    /// What the report calls its module or library.
    pub owner: &'a str,
    pub source: &'a Source,
    pub seed: Seed,
    pub options: &'a CompileOptions,
    pub targets: &'a Targets,
    /// The templates to instantiate in it.
    pub instances: &'a [Instance],
}

/// Stands for a source in the names of what has internal linkage. Left to the compiler, those would
/// depend on the source's folder and on chance.
#[derive(Clone, Copy)]
pub(crate) struct Seed(u32);

model::encode!(struct Seed(number));

impl Seed {
    /// Takes the place of any seed in a command that is worked out once for many sources.
    pub const STAND_IN: Self = Self(0x5eed_5eed);

    /// A seed shows in symbols, so the text that it is made from never changes.
    fn of(json: jzon::JsonValue) -> Self {
        let digest = Digest::of(format!("\"seed\"\n{}\n", json.dump()).as_bytes());
        Self((digest.0 >> 96) as u32)
    }

    /// For one of several sources that are compiled apart. `earlier` are those before it, which may
    /// have the same name in other folders.
    pub fn of_file(owner: &str, source: &Source, earlier: &[&Source]) -> Self {
        let name = source.path.file_name().unwrap_or_default();
        let namesakes = earlier.iter().filter(|other| other.path.file_name() == Some(name)).count();
        Self::of(jzon::array![owner, &*name.to_string_lossy(), namesakes])
    }
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// For a job on this source. A byte of source takes as long as some tens of bytes of PTX.
pub fn cost_of(source: &Source) -> Cost {
    Cost(source.content.len() as u64 * 64)
}

impl<'a> Unit<'a> {
    /// A module's one source. If it has several, the first stands for the linked whole.
    pub fn of_module(plan: &'a ModulePlan) -> Self {
        Self {
            owner: &plan.name,
            source: plan.source(),
            seed: Seed::of(plan.name.as_str().into()),
            options: &plan.options,
            targets: &plan.targets,
            instances: &plan.instances,
        }
    }

    /// Each source of a module that is linked. Templates are instantiated in the first.
    pub fn each_of_module(plan: &'a ModulePlan) -> Vec<Self> {
        let whole = Self::of_module(plan);
        let mut units = Vec::new();
        let mut earlier = Vec::new();
        for source in &plan.sources {
            let seed = Seed::of_file(&plan.name, source, &earlier);
            let instances = if earlier.is_empty() { whole.instances } else { &[] };
            units.push(Self { source, seed, instances, ..whole });
            earlier.push(source);
        }
        units
    }

    /// A job that reads the whole source.
    pub fn job(&self, target: Option<Target>, stage: Stage) -> Job<'a> {
        Job { owner: self.owner, target, stage, cost: cost_of(self.source) }
    }

    /// An unoptimised compile for debug info, which is several times shorter than the real one.
    pub fn debug_job(&self, target: Target) -> Job<'a> {
        Job { cost: Cost(cost_of(self.source).0 / 8), ..self.job(Some(target), Stage::Reflect) }
    }

    /// A compiler's refusal of this source.
    pub fn refusal(&self, target: Option<Target>, output: String) -> Error {
        error::refusal(&self.source.path, names(target), output)
    }

    /// A compiler's crash on this source.
    pub fn breakdown(&self, target: Option<Target>, output: String, hint: String) -> Error {
        error::breakdown(&self.source.path, names(target), output, hint)
    }
}

fn names(target: Option<Target>) -> Vec<String> {
    Vec::from_iter(target.map(|target| target.to_string()))
}
