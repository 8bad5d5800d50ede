//! The builder of one static library of host code.

use std::path::{Path, PathBuf};

use super::{Input, Options};

/// Sources with host code, such as `<<<…>>>` launches or Thrust, that are linked into the crate;
/// see [`Build::library`](crate::Build::library).
///
/// Its lists (includes, defines, flags) come after the build's, and its other options replace the
/// build's.
#[derive(Clone, Debug)]
pub struct Library {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) dirs: Vec<PathBuf>,
    pub(crate) min_arch: Option<String>,
    pub(crate) only: LibraryOnly,
    pub(crate) options: Options,
}

/// Options for some of a library's files; see [`Library::files`].
#[derive(Clone, Debug)]
pub struct LibraryFiles {
    pub(crate) glob: String,
    pub(crate) min_arch: Option<String>,
    pub(crate) options: Options,
}

/// The settings that a library has and a module does not.
#[derive(Clone, Debug, Default)]
pub(crate) struct LibraryOnly {
    pub runtime: CudaRuntime,
    pub is_optional: bool,
    pub links: Vec<String>,
    pub files: Vec<LibraryFiles>,
}

/// How a [`Library`] gets the CUDA runtime, `cudart`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaRuntime {
    /// It is part of the executable, which then needs only the driver.
    #[default]
    Static,
    /// The executable loads it when it starts.
    Shared,
    /// Something else in the program links it.
    None,
}

impl Library {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            inputs: Vec::new(),
            dirs: Vec::new(),
            min_arch: None,
            only: LibraryOnly::default(),
            options: Options::default(),
        }
    }

    /// Adds a source: `.cu`, or C++ or C that uses the toolkit's headers.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.inputs.push(Input::File(path.as_ref().to_owned()));
        self
    }

    /// Adds every such source under this folder that the build's `exclude` does not match.
    pub fn dir(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.dirs.push(path.as_ref().to_owned());
        self
    }

    /// Builds the device code only for the build's targets from this one up, such as `"80"`.
    pub fn min_arch(&mut self, arch: impl Into<String>) -> &mut Self {
        self.min_arch = Some(arch.into());
        self
    }

    /// Gives options to the library's files that match a glob, on top of the library's own. The glob is
    /// compared with the end of each path, so `"gemm.cu"` and `"hopper/*.cu"` both work.
    ///
    /// ```no_run
    /// gpu_build::Build::new()
    ///     .library("ops", |l| l.dir("cuda").files("hopper/*.cu", |f| f.archs("90a").fast_math(true)))
    ///     .compile()?;
    /// # Ok::<(), gpu_build::Error>(())
    /// ```
    pub fn files(
        &mut self,
        glob: impl Into<String>,
        configure: impl FnOnce(&mut LibraryFiles) -> &mut LibraryFiles,
    ) -> &mut Self {
        let mut files =
            LibraryFiles { glob: glob.into(), min_arch: None, options: Options::default() };
        configure(&mut files);
        self.only.files.push(files);
        self
    }

    /// Links a library that this one calls, such as `"cublas"` or `"cuda"`, as `-l` does. It is looked for
    /// in the folders of `-L`, in the toolkit and its stubs, and then wherever the linker looks.
    pub fn link(&mut self, name: impl Into<String>) -> &mut Self {
        self.only.links.push(name.into());
        self
    }

    /// Sets how the CUDA runtime is linked.
    pub fn cuda_runtime(&mut self, runtime: CudaRuntime) -> &mut Self {
        self.only.runtime = runtime;
        self
    }

    /// Leaves the library out where the build's target list has nothing for its `min_arch` or `archs`.
    /// `cfg(gpu_library = "name")` tells the crate whether it is there.
    ///
    /// Without this, it is built for its lowest target in any case, so that its functions link.
    pub fn optional(&mut self, optional: bool) -> &mut Self {
        self.only.is_optional = optional;
        self
    }
}

impl LibraryFiles {
    /// Builds their device code only for the build's targets from this one up, such as `"80"`.
    pub fn min_arch(&mut self, arch: impl Into<String>) -> &mut Self {
        self.min_arch = Some(arch.into());
        self
    }
}
