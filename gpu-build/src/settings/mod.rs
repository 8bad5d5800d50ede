//! The public builders. Setters only record; [`Build::compile`] validates and works.

mod custom;
mod library;
mod module;
mod options;
mod setters;
mod values;

use std::path::{Path, PathBuf};

pub use custom::{CustomJob, CustomTarget};
pub(crate) use library::LibraryOnly;
pub use library::{CudaRuntime, Library, LibraryFiles};
pub use module::Module;
pub(crate) use module::{Input, Layered};
pub use options::Arguments;
pub(crate) use options::{Bitcode, Include, Options, Words};
pub use values::{Compiler, Format, Rocdl, Select, Spills};

/// A set of kernel sources, and how to compile them. Relative paths start at the crate's root.
///
/// ```no_run
/// gpu_build::Build::new().file("add.cu").compile()?;
/// # Ok::<(), gpu_build::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub(crate) name: Option<String>,
    pub(crate) dirs: Vec<PathBuf>,
    pub(crate) excludes: Vec<String>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) modules: Vec<Module>,
    /// Each is named by its pattern.
    pub(crate) patterns: Vec<Module>,
    pub(crate) libraries: Vec<Library>,
    pub(crate) c_prefix: Option<String>,
    pub(crate) prebuilt: Option<PathBuf>,
    pub(crate) embeds: Vec<(String, PathBuf)>,
    pub(crate) embed_libdevice: bool,
    pub(crate) type_mappings: Vec<(String, String)>,
    pub(crate) out_dir: Option<PathBuf>,
    pub(crate) toolkit: Option<PathBuf>,
    pub(crate) options: Options,
}

impl Build {
    /// A build with no sources and the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the build, so that a crate can have several: `include_kernels!("name")` includes it.
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// Adds every source under this folder. Each becomes a Rust module named after its stem, and
    /// subfolders become nested modules. Hidden files and headers are passed over.
    pub fn dir(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.dirs.push(path.as_ref().to_owned());
        self
    }

    /// Leaves matching files and folders out of every [`dir`](Self::dir). A glob without `/`
    /// matches a name at any depth; one with `/` matches the path below the scanned folder, or
    /// below the crate's root.
    pub fn exclude(&mut self, glob: impl Into<String>) -> &mut Self {
        self.excludes.push(glob.into());
        self
    }

    /// Adds one source, as a Rust module named after its stem. The extension gives the language.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.inputs.push(Input::File(path.as_ref().to_owned()));
        self
    }

    /// Adds a source that the build script made. `file_name`, such as `"tables.cu"`, gives the
    /// module's name and the language.
    pub fn source(&mut self, file_name: impl Into<String>, text: impl Into<Vec<u8>>) -> &mut Self {
        self.inputs.push(Input::Text { file_name: file_name.into(), text: text.into() });
        self
    }

    /// Adds a module with a name (`"gemm"`, or `"hopper::gemm"`) and options of its own, on top
    /// of the build's. Its file is left out of [`dir`](Self::dir).
    pub fn module(
        &mut self,
        name: impl Into<String>,
        configure: impl FnOnce(&mut Module) -> &mut Module,
    ) -> &mut Self {
        let mut module = Module::new(name.into());
        configure(&mut module);
        self.modules.push(module);
        self
    }

    /// Gives options to every module whose name matches a glob, such as `"hopper::*"`. They apply
    /// after the build's and before a [`module`](Self::module)'s own, and target lists add up.
    pub fn modules(
        &mut self,
        pattern: impl Into<String>,
        configure: impl FnOnce(&mut Module) -> &mut Module,
    ) -> &mut Self {
        let mut settings = Module::new(pattern.into());
        configure(&mut settings);
        self.patterns.push(settings);
        self
    }

    /// Adds a static library of sources that have host code, and links it into the crate with the
    /// CUDA runtime. `gpu_runtime::include_library!` declares its `extern "C"` functions. Its files
    /// are left out of [`dir`](Self::dir).
    ///
    /// ```no_run
    /// gpu_build::Build::new().library("sort", |l| l.file("cuda/sort.cu")).compile()?;
    /// # Ok::<(), gpu_build::Error>(())
    /// ```
    pub fn library(
        &mut self,
        name: impl Into<String>,
        configure: impl FnOnce(&mut Library) -> &mut Library,
    ) -> &mut Self {
        let mut library = Library::new(name.into());
        configure(&mut library);
        self.libraries.push(library);
        self
    }

    /// Also exports each image and embedded file to C, as `prefix_blas_fatbin` and
    /// `prefix_blas_fatbin_size`. [`Report::c_header`](crate::Report::c_header) declares them, and this build's libraries
    /// can include it as `<prefix>.h`. The generated Rust defines them, so include it only once.
    pub fn c_symbols(&mut self, prefix: impl Into<String>) -> &mut Self {
        self.c_prefix = Some(prefix.into());
        self
    }

    /// Takes the modules and libraries from the bundle in this folder, with no toolkit, as long as it was made
    /// from the same sources and settings. Otherwise, or with `GPU_BUILD_PREBUILT=off`, they are compiled.
    ///
    /// `GPU_BUILD_EXPORT=<your package's name> cargo build` writes the bundle, and so does
    /// [`export`](Self::export).
    pub fn prebuilt(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.prebuilt = Some(path.as_ref().to_owned());
        self
    }

    /// Embeds any file, as `fn name() -> &'static [u8]` at the top of the generated code.
    pub fn embed(&mut self, name: impl Into<String>, path: impl AsRef<Path>) -> &mut Self {
        self.embeds.push((name.into(), path.as_ref().to_owned()));
        self
    }

    /// Embeds the toolkit's libdevice bitcode as `fn libdevice() -> &'static [u8]`.
    pub fn embed_libdevice(&mut self, embed: bool) -> &mut Self {
        self.embed_libdevice = embed;
        self
    }

    /// Uses a Rust type of yours wherever kernels use a C++ struct, enum or vector type:
    /// `map_type("float4", "glam::Vec4")`, `map_type("geo::Ray", "crate::Ray")`.
    ///
    /// The generated code does not compile unless size and alignment are the device's. You vouch
    /// for the rest: the type is `Copy`, and has the same fields at the same offsets.
    ///
    /// # Safety
    ///
    /// Safe generated code makes values of your type from plain bytes, and checks none of them.
    /// It is undefined behaviour unless each of these is a valid value:
    ///
    /// - All zeros, which `Default` gives to a member of a mirrored struct.
    /// - Whatever a device variable starts with or a kernel writes, which a global's `read` and a
    ///   copy from a buffer give back.
    /// - For a bit-field, every value that its bits can hold, which its getter gives back.
    ///
    /// A C++ enum may hold values that have no enumerator, such as flags joined with `|`. Map it to
    /// a Rust `enum` only if that never happens, and otherwise to a `repr(transparent)` newtype.
    pub fn map_type(
        &mut self,
        cpp_name: impl Into<String>,
        rust_type: impl Into<String>,
    ) -> &mut Self {
        self.type_mappings.push((cpp_name.into(), rust_type.into()));
        self
    }

    /// Writes to this folder in place of `OUT_DIR`, which lets a build run outside a build script.
    pub fn out_dir(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(path.as_ref().to_owned());
        self
    }

    /// Uses the CUDA toolkit in this folder, the one that holds `bin/nvcc`, and searches no further.
    pub fn toolkit(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.toolkit = Some(path.as_ref().to_owned());
        self
    }
}
