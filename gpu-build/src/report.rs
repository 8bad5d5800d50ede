//! What a build did.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::target::Target;

/// What [`Build::compile`](crate::Build::compile) did. `Display` gives each module's kernels,
/// targets and size, and the time of each step that ran; `cargo build -vv` shows the same text.
#[derive(Debug)]
pub struct Report {
    pub(crate) generated_file: PathBuf,
    pub(crate) toolkit: Option<String>,
    pub(crate) modules: Vec<ModuleSummary>,
    pub(crate) warnings: Vec<String>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) struct ModuleSummary {
    pub name: String,
    pub kernels: usize,
    pub objects: String,
    pub bytes: usize,
    /// Which C++ compiler ran, and why.
    pub compiler: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub module: String,
    pub target: Option<Target>,
    pub stage: Stage,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Compile,
    Assemble,
    Reflect,
    Package,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.module)?;
        self.target.iter().try_for_each(|target| write!(f, " for {target}"))?;
        write!(
            f,
            ": {} took {:.1} s",
            format!("{:?}", self.stage).to_lowercase(),
            self.time.as_secs_f32()
        )
    }
}

impl Report {
    /// The generated Rust file. Outside a build script, give it to `include_kernels!(path = …)`.
    pub fn generated_file(&self) -> &Path {
        &self.generated_file
    }

    /// The warnings that the build showed, each once.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.toolkit.iter().try_for_each(|toolkit| writeln!(f, "toolkit: {toolkit}"))?;
        for ModuleSummary { name, kernels, objects, bytes, compiler } in &self.modules {
            writeln!(f, "module {name}: {kernels} kernels, {bytes} bytes, [{objects}]")?;
            compiler.iter().try_for_each(|compiler| writeln!(f, "  by {compiler}"))?;
            let mut steps: Vec<_> = self.steps.iter().filter(|step| step.module == *name).collect();
            steps.sort_by_key(|step| (&step.target, step.stage));
            if steps.is_empty() {
                writeln!(f, "  up to date")?;
            }
            for runs in steps.chunk_by(|a, b| (&a.target, a.stage) == (&b.target, b.stage)) {
                let target = runs[0].target.as_ref().map_or("all".into(), Target::to_string);
                let stage = format!("{:?}", runs[0].stage).to_lowercase();
                let seconds = runs.iter().map(|step| step.time).sum::<Duration>().as_secs_f32();
                writeln!(f, "  {target:<8} {stage:<9} {seconds:>7.2} s in {} jobs", runs.len())?;
            }
        }
        Ok(())
    }
}
