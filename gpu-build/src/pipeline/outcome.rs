//! What a build did, as the report shows it and as Cargo is told.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::time::Duration;

use model::binary::Binary;
use model::library::{Archive, Declarations, label};
use model::target::{Capability, Release, Target};
use services::env::{Choice, Env};
use services::jobs::{Stage, Step};
use services::toolkit::Toolkit;

use super::output::Written;

/// The range of `gpu_arch_at_least`. CUDA 12 builds nothing below its start.
const OLDEST_ARCH: u32 = 50;
const NEWEST_ARCH: u32 = 999;

#[derive(Debug)]
pub(crate) struct Outcome {
    pub written: Written,
    pub cuda: Option<Cuda>,
    /// The CUDA that compiled the code, which for a bundle is not this machine's.
    pub release: Option<Release>,
    /// The lowest NVIDIA target of the build's list.
    pub lowest: Option<Capability>,
    /// The names of the libraries that were not left out.
    pub libraries: Vec<String>,
    /// The modules, and then the libraries.
    pub summaries: Vec<Summary>,
    pub choices: Vec<Choice>,
    pub warnings: Vec<String>,
    pub steps: Vec<Step>,
}

/// The toolkit that was used.
#[derive(Debug)]
pub(crate) struct Cuda {
    pub release: Release,
    pub root: PathBuf,
    pub include_dirs: Vec<PathBuf>,
    pub lib_dir: Option<PathBuf>,
}

impl Cuda {
    pub fn of(toolkit: &Toolkit, env: &Env) -> Self {
        let runtime = if cfg!(windows) { "cudart_static.lib" } else { "libcudart_static.a" };
        let runtime = toolkit.target_library(runtime, env).ok();
        Self {
            release: toolkit.release,
            root: toolkit.root.clone(),
            include_dirs: toolkit.include_dirs(),
            lib_dir: runtime.and_then(|path| Some(path.parent()?.to_owned())),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Summary {
    pub kind: Kind,
    pub name: String,
    /// As a target list would name them.
    pub objects: Vec<String>,
    pub targets: Vec<Target>,
    pub bytes: usize,
    /// Lines on which compiler ran, and how.
    pub notes: Vec<String>,
    /// A line for each kernel or function that got no Rust, with the reason.
    pub omissions: Vec<String>,
    /// What its flags asked the tools to say.
    pub log: Vec<String>,
    /// rustc's arguments for linking a library.
    pub link: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Module { kernels: usize },
    Library { files: usize },
}

impl Summary {
    pub fn of_module(module: &Binary, notes: Vec<String>, log: Vec<String>) -> Self {
        let package = &module.package;
        let mut objects: Vec<_> = package.objects.iter().map(ToString::to_string).collect();
        objects.extend(package.custom.iter().map(|(name, _)| name.clone()));
        Self {
            kind: Kind::Module { kernels: module.interface.kernels.len() },
            name: module.name(),
            objects,
            targets: package.objects.iter().map(|object| object.target.clone()).collect(),
            bytes: package.embedded_bytes(),
            notes,
            omissions: Vec::new(),
            log,
            link: Vec::new(),
        }
    }

    pub fn of_library(archive: &Archive, notes: Vec<String>, log: Vec<String>) -> Self {
        let Declarations { omissions, failure, .. } = &archive.declarations;
        let mut lines = Vec::from_iter(failure.iter().map(|why| format!("no declarations: {why}")));
        for (name, reason) in omissions {
            lines.push(format!("no declaration for `{name}`: {reason}"));
        }
        Self {
            kind: Kind::Library { files: archive.files },
            name: label(&archive.name),
            objects: archive.targets.iter().map(Target::to_string).collect(),
            targets: archive.targets.clone(),
            bytes: archive.objects.iter().map(|object| object.len()).sum(),
            notes,
            omissions: lines,
            log,
            link: Vec::new(),
        }
    }
}

impl Outcome {
    /// The targets that anything has code for, in ascending order.
    pub fn targets(&self) -> Vec<String> {
        let mut targets = BTreeSet::new();
        targets.extend(self.summaries.iter().flat_map(|one| &one.targets));
        targets.into_iter().map(Target::to_string).collect()
    }

    /// Gives the crate the facts as cfgs, and the one that is a path as a variable.
    pub fn tell_cargo(&self, env: &Env) {
        let names = "gpu_target, gpu_arch_at_least, gpu_library, gpu_cuda, gpu_cuda_at_least";
        env.directive("rustc-check-cfg", &format!("cfg({names}, values(any()))"));
        let set = |name: &str, value: &dyn Display| {
            env.directive("rustc-cfg", &format!("{name}={:?}", value.to_string()));
        };
        for target in self.targets() {
            set("gpu_target", &target);
        }
        // A damaged bundle could name any target.
        for number in OLDEST_ARCH..=self.lowest.map_or(0, |lowest| lowest.0.min(NEWEST_ARCH)) {
            set("gpu_arch_at_least", &number);
        }
        for name in &self.libraries {
            set("gpu_library", name);
        }
        if let Some(release) = self.release {
            set("gpu_cuda", &release);
            for earlier in releases_up_to(release) {
                set("gpu_cuda_at_least", &earlier);
            }
        }
        if let Some(cuda) = &self.cuda {
            env.directive("rustc-env", &format!("GPU_BUILD_CUDA_ROOT={}", cuda.root.display()));
        }
    }

    /// A line for each target and stage that had jobs.
    fn write_steps(&self, owner: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps: Vec<_> = self.steps.iter().filter(|step| step.owner == owner).collect();
        steps.sort_by_key(|step| (&step.target, step.stage));
        if steps.iter().all(|step| step.stage == Stage::Check) {
            writeln!(f, "  up to date")?;
        }
        for runs in steps.chunk_by(|a, b| a.target == b.target && a.stage == b.stage) {
            let target = runs[0].target.as_ref().map_or("all".into(), Target::to_string);
            let stage = runs[0].stage;
            let seconds = runs.iter().map(|step| step.time).sum::<Duration>().as_secs_f32();
            writeln!(f, "  {target:<8} {stage:<10} {seconds:>7.2} s in {} jobs", runs.len())?;
        }
        Ok(())
    }
}

/// Each number that a release could have, from the oldest that works up to this one.
fn releases_up_to(last: Release) -> Vec<Release> {
    // A damaged bundle could name any release.
    const MAX_MAJOR: u32 = 99;
    let mut releases = Vec::new();
    for major in Release::OLDEST.major..=last.major.min(MAX_MAJOR) {
        releases.extend((0..10).map(|minor| Release { major, minor }));
    }
    releases.retain(|release| (Release::OLDEST..last).contains(release));
    releases.push(last);
    releases
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Cuda { release, root, .. }) = &self.cuda {
            writeln!(f, "toolkit: CUDA {release} in {}", root.display())?;
        }
        self.choices.iter().try_for_each(|choice| writeln!(f, "{choice}"))?;
        for Summary { kind, name, objects, bytes, notes, omissions, log, link, .. } in
            &self.summaries
        {
            match kind {
                Kind::Module { kernels } => write!(f, "module {name}: {kernels} kernels")?,
                Kind::Library { files } => write!(f, "library {name}: {files} files")?,
            }
            writeln!(f, ", {bytes} bytes, [{}]", objects.join(", "))?;
            for line in notes.iter().chain(omissions) {
                writeln!(f, "  {line}")?;
            }
            if !link.is_empty() {
                writeln!(f, "  rustc links it with {}", link.join(" "))?;
            }
            self.write_steps(name, f)?;
            for line in log {
                writeln!(f, "  | {line}")?;
            }
        }
        Ok(())
    }
}
