//! What a build did.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::emit::Emitted;
use crate::env::Env;
use crate::target::Target;
use crate::toolkit::{OLDEST, Release, Toolkit};

/// What [`Build::compile`](crate::Build::compile) did. `Display` gives each module's kernels,
/// targets and size, and the time of each step that ran; `cargo build -vv` shows the same text.
#[derive(Debug)]
pub struct Report {
    emitted: Emitted,
    cuda: Option<Cuda>,
    release: Option<Release>,
    targets: Vec<String>,
    pub(crate) summaries: Vec<Summary>,
    warnings: Vec<String>,
    steps: Vec<Step>,
}

/// The toolkit that was used.
#[derive(Debug)]
pub(crate) struct Cuda {
    release: Release,
    root: PathBuf,
    include_dirs: Vec<PathBuf>,
    lib_dir: Option<PathBuf>,
}

impl Cuda {
    pub fn of(toolkit: &Toolkit, env: &Env) -> Self {
        let runtime = if cfg!(windows) { "cudart_static.lib" } else { "libcudart_static.a" };
        Self {
            release: toolkit.release,
            root: toolkit.root.clone(),
            include_dirs: toolkit.include_dirs(),
            lib_dir: toolkit
                .target_library(runtime, env)
                .ok()
                .and_then(|path| Some(path.parent()?.to_owned())),
        }
    }
}

#[derive(Debug, serde::Serialize)]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub kind: Kind,
    pub name: String,
    pub objects: Vec<String>,
    #[serde(skip)]
    pub targets: Vec<Target>,
    pub bytes: usize,
    /// Which C++ compiler ran, and why.
    pub compiler: Option<String>,
    /// What its flags asked the tools to say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

#[derive(Debug, serde::Serialize)]
#[serde(untagged)]
pub(crate) enum Kind {
    Module { kernels: usize },
    Library { files: usize },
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
    /// The preprocessor runs to see whether an earlier result still holds, as after a file has appeared.
    Check,
    Preprocess,
    Compile,
    Assemble,
    Link,
    Reflect,
    Package,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Report {
    /// `release` is the one that compiled the code, which for a bundle is not this machine's.
    pub(crate) fn new(
        emitted: Emitted,
        cuda: Option<Cuda>,
        release: Option<Release>,
        summaries: Vec<Summary>,
        warnings: Vec<String>,
        steps: Vec<Step>,
    ) -> Self {
        let targets: BTreeSet<_> = summaries.iter().flat_map(|summary| &summary.targets).collect();
        let targets = targets.into_iter().map(Target::to_string).collect();
        Self { emitted, cuda, release, targets, summaries, warnings, steps }
    }

    /// Gives the crate the facts as cfgs, and the one that is a path as a variable.
    pub(crate) fn tell_cargo(&self, env: &Env) {
        env.directive(
            "rustc-check-cfg",
            "cfg(gpu_target, gpu_cuda, gpu_cuda_at_least, values(any()))",
        );
        let set = |name: &str, value: &dyn fmt::Display| {
            env.directive("rustc-cfg", &format!("{name}={:?}", value.to_string()))
        };
        self.targets.iter().for_each(|target| set("gpu_target", target));
        if let Some(release) = self.release {
            set("gpu_cuda", &release);
            release.all_from(OLDEST).for_each(|earlier| set("gpu_cuda_at_least", &earlier));
        }
        if let Some(root) = self.cuda_root() {
            env.directive("rustc-env", &format!("GPU_BUILD_CUDA_ROOT={}", root.display()));
        }
    }

    /// The generated Rust file. Outside a build script, give it to `include_kernels!(path = …)`.
    pub fn generated_file(&self) -> &Path {
        &self.emitted.rust
    }

    /// The header of [`c_symbols`](crate::Build::c_symbols).
    pub fn c_header(&self) -> Option<&Path> {
        self.emitted.c_header.as_deref()
    }

    /// The targets that any module or library has code for, such as `sm_90`, in ascending order.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The major and minor version of the CUDA that compiled the code, here or for the bundle.
    pub fn cuda_version(&self) -> Option<(u32, u32)> {
        self.release.map(|release| (release.major, release.minor))
    }

    /// The toolkit's folder, which holds `bin/nvcc`. `None` if the build needed no toolkit.
    pub fn cuda_root(&self) -> Option<&Path> {
        self.cuda.as_ref().map(|cuda| &*cuda.root)
    }

    /// The folders of the toolkit's headers.
    pub fn cuda_include_dirs(&self) -> &[PathBuf] {
        self.cuda.as_ref().map_or(&[], |cuda| &cuda.include_dirs)
    }

    /// The folder of the toolkit's libraries for the machine that the program will run on.
    pub fn cuda_lib_dir(&self) -> Option<&Path> {
        self.cuda.as_ref()?.lib_dir.as_deref()
    }

    /// The warnings that the build showed, each once.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Cuda { release, root, .. }) = &self.cuda {
            writeln!(f, "toolkit: CUDA {release} in {}", root.display())?;
        }
        for Summary { kind, name, objects, bytes, compiler, log, .. } in &self.summaries {
            match kind {
                Kind::Module { kernels } => write!(f, "module {name}: {kernels} kernels")?,
                Kind::Library { files } => write!(f, "library {name}: {files} files")?,
            }
            writeln!(f, ", {bytes} bytes, [{}]", objects.join(", "))?;
            compiler.iter().try_for_each(|compiler| writeln!(f, "  by {compiler}"))?;
            let mut steps: Vec<_> = self.steps.iter().filter(|step| step.module == *name).collect();
            steps.sort_by_key(|step| (&step.target, step.stage));
            if steps.iter().all(|step| step.stage == Stage::Check) {
                writeln!(f, "  up to date")?;
            }
            for runs in steps.chunk_by(|a, b| (&a.target, a.stage) == (&b.target, b.stage)) {
                let target = runs[0].target.as_ref().map_or("all".into(), Target::to_string);
                let stage = runs[0].stage;
                let seconds = runs.iter().map(|step| step.time).sum::<Duration>().as_secs_f32();
                writeln!(f, "  {target:<8} {stage:<10} {seconds:>7.2} s in {} jobs", runs.len())?;
            }
            log.iter().try_for_each(|line| writeln!(f, "  | {line}"))?;
        }
        Ok(())
    }
}
