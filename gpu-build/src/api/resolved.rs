//! What a build is going to be for, before anything is compiled.

use std::path::{Path, PathBuf};

use model::target::Target;

use crate::pipeline::Forecast;

/// What [`Build::resolve`](crate::Build::resolve) found.
#[derive(Debug)]
pub struct Resolved {
    forecast: Forecast,
    targets: Vec<String>,
}

impl Resolved {
    pub(super) fn new(forecast: Forecast) -> Self {
        Self { targets: forecast.targets.iter().map(Target::to_string).collect(), forecast }
    }

    /// The targets of the build's list that will be built, such as `sm_90`, in ascending order.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// Whether every NVIDIA target of the build's list is this one or later: `80` is `sm_80`.
    ///
    /// It is what `cfg(gpu_arch_at_least = "80")` will say. So it goes by the whole list, even where
    /// an unoptimised build makes code only for this machine's GPUs.
    pub fn arch_at_least(&self, capability: u32) -> bool {
        self.forecast.lowest.is_some_and(|lowest| lowest.0 >= capability)
    }

    /// The major and minor version of the CUDA that will compile the code, or that made the bundle.
    pub fn cuda_version(&self) -> Option<(u32, u32)> {
        self.forecast.release.map(|release| (release.major, release.minor))
    }

    /// The toolkit's folder, which holds `bin/nvcc`. `None` if there is no toolkit and none is needed.
    pub fn cuda_root(&self) -> Option<&Path> {
        self.forecast.cuda.as_ref().map(|cuda| &*cuda.root)
    }

    /// The folders of the toolkit's headers.
    pub fn cuda_include_dirs(&self) -> &[PathBuf] {
        self.forecast.cuda.as_ref().map_or(&[], |cuda| &cuda.include_dirs)
    }

    /// The folder of the toolkit's libraries for the machine that the program will run on.
    pub fn cuda_lib_dir(&self) -> Option<&Path> {
        self.forecast.cuda.as_ref()?.lib_dir.as_deref()
    }
}
