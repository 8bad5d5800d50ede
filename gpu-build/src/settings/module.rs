//! The builder of one module.

use std::path::{Path, PathBuf};

use model::plan::{Instance, Source};
use model::rust_crate::RustCrate;

use super::{Arguments, LibraryFiles, LibraryOnly, Options, Words};

/// One source, or several that are linked, with options of its own; see [`Build::module`](crate::Build::module).
///
/// Its lists (includes, defines, flags) come after the build's, and its other options replace the
/// build's.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) rust_crates: Vec<PathBuf>,
    pub(crate) cargo_features: Vec<Words>,
    pub(crate) min_arch: Option<String>,
    pub(crate) instances: Vec<Instance>,
    /// What `instances` was given, with its braces.
    pub(crate) instance_patterns: Vec<String>,
    pub(crate) families: Vec<String>,
    pub(crate) signatures: Vec<(String, String)>,
    pub(crate) contracts: Vec<(String, String)>,
    pub(crate) gpu_module: Option<String>,
    pub(crate) options: Options,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    File(PathBuf),
    Text { file_name: String, text: Vec<u8> },
}

/// One module or library with all the settings that apply to it. A plan is made from this, and a bundle records it.
pub(crate) struct Layered {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// There is at least one.
    pub sources: Vec<Source>,
    /// Its own settings, on top of those of the patterns that match it.
    pub own: Module,
    /// Those options, on top of the build's.
    pub options: Options,
    /// `None` for a module.
    pub library: Option<LibraryOnly>,
}

impl Layered {
    /// The calls of a library's `files`.
    pub(crate) fn file_settings(&self) -> &[LibraryFiles] {
        self.library.as_ref().map_or(&[], |library| &library.files)
    }

    pub(crate) fn rust_crate(&self) -> Option<&RustCrate> {
        self.sources[0].rust_crate.as_deref()
    }
}

impl Module {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            inputs: Vec::new(),
            rust_crates: Vec::new(),
            cargo_features: Vec::new(),
            min_arch: None,
            instances: Vec::new(),
            instance_patterns: Vec::new(),
            families: Vec::new(),
            signatures: Vec::new(),
            contracts: Vec::new(),
            gpu_module: None,
            options: Options::default(),
        }
    }

    /// These settings with `top`'s on them. Target lists add up, and sources are left out.
    pub(crate) fn under(mut self, top: &Self) -> Self {
        let archs = match (&self.options.archs, &top.options.archs) {
            (Some(below), Some(above)) => Some(format!("{below};{above}")),
            (below, above) => above.clone().or(below.clone()),
        };
        self.options = Options { archs, ..self.options.under(&top.options) };
        self.min_arch = top.min_arch.clone().or(self.min_arch);
        self.gpu_module = top.gpu_module.clone().or(self.gpu_module);
        self.cargo_features.extend_from_slice(&top.cargo_features);
        self.instances.extend_from_slice(&top.instances);
        self.instance_patterns.extend_from_slice(&top.instance_patterns);
        self.families.extend_from_slice(&top.families);
        self.signatures.extend_from_slice(&top.signatures);
        self.contracts.extend_from_slice(&top.contracts);
        self
    }

    /// States the parameters of a kernel whose source does not: IR without debug info, MLIR, PTX or
    /// a ready-made image. Each must have the size that the code gives it.
    ///
    /// `parameters` is a list as in Rust, `"a: f32, x: *const f32, y: *mut f32, n: u32"`. A name
    /// may be left out, and the type `_` keeps what the code says.
    ///
    /// For Triton, it also chooses the functions that become kernels. A `% 16` after a type is a
    /// divisibility hint, which each launch checks. Several calls for one kernel make it generic.
    pub fn signature(
        &mut self,
        kernel: impl Into<String>,
        parameters: impl Into<String>,
    ) -> &mut Self {
        self.signatures.push((kernel.into(), parameters.into()));
        self
    }

    /// States the extents of a kernel's buffers and the whole of its launch. That gives it the launcher
    /// `kernel::checked`, which checks them, and needs no `unsafe` and no `Launch`.
    ///
    /// `kernel` is a launcher's name, also that of a template or a family. `docs/contracts.md` has all
    /// that the text can say.
    ///
    /// ```no_run
    /// gpu_build::Build::new()
    ///     // SAFETY: thread `i` uses only `x[i]` and `y[i]`, and only if `i < n`.
    ///     .module("blas", |m| unsafe { m.file("blas.cu").contract("saxpy", "x[n], y[n]; threads = n") })
    ///     .compile()?;
    /// # Ok::<(), gpu_build::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Safe code relies on this. With any arguments that meet the contract, and whatever its buffers and
    /// the module's variables hold, the kernel stays within the extents and has no data race. It writes only
    /// through pointers that are not `const`, and only values that are valid for their Rust types.
    pub unsafe fn contract(
        &mut self,
        kernel: impl Into<String>,
        text: impl Into<String>,
    ) -> &mut Self {
        self.contracts.push((kernel.into(), text.into()));
        self
    }

    /// Takes only this `gpu.module` from an MLIR source, in place of all of them.
    pub fn gpu_module(&mut self, name: impl Into<String>) -> &mut Self {
        self.gpu_module = Some(name.into());
        self
    }

    /// Adds a source. A header (`.cuh`, `.h`, `.hpp`) is compiled as CUDA. Several CUDA sources are
    /// linked, so that each can use the others' device functions and variables.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.inputs.push(Input::File(path.as_ref().to_owned()));
        self
    }

    /// Adds a source as text that the build script made. `file_name` gives the language.
    pub fn source(&mut self, file_name: impl Into<String>, text: impl Into<Vec<u8>>) -> &mut Self {
        self.inputs.push(Input::Text { file_name: file_name.into(), text: text.into() });
        self
    }

    /// Makes the module of the `#[kernel]` functions in a Rust crate. It needs the feature `llvm`.
    ///
    /// `path` is the crate's folder. Publishing leaves out a crate that is inside another, so where the
    /// folder is gone, the same crate is taken from among this one's dependencies.
    pub fn rust_crate(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.rust_crates.push(path.as_ref().to_owned());
        self
    }

    /// Builds the crate of [`rust_crate`](Self::rust_crate) with these features, in place of those
    /// that this crate's manifest gives it. Its default features are on unless that turns them off.
    pub fn cargo_features(&mut self, features: impl Arguments) -> &mut Self {
        self.cargo_features.push(features.into_words());
        self
    }

    /// Builds the module only for the build's targets from this one up, such as `"80"`.
    pub fn min_arch(&mut self, arch: impl Into<String>) -> &mut Self {
        self.min_arch = Some(arch.into());
        self
    }

    /// Builds instances of a kernel template, which its one generic launcher then chooses among.
    ///
    /// `pattern` is C++ at global scope, in which braces multiply out. So
    /// `"shift<{float,__half},{64,128}>"` is four instances. A module may ask for up to 10,000. In a
    /// module of several files, the first must define the template.
    ///
    /// For a [`rust_crate`](Self::rust_crate) it is Rust at the crate's root: `"shift<{f32,f16},64>"`.
    /// For Triton it has the `constexpr` arguments in Python: `"clip<{256,1024}, num_warps=8>"`.
    pub fn instances(&mut self, pattern: impl Into<String>) -> &mut Self {
        self.instance_patterns.push(pattern.into());
        self
    }

    /// Gives one generic launcher to the kernels that a macro stamps out by type.
    ///
    /// Each `{}` in the pattern stands for a part of their names, and becomes a type parameter. So
    /// `"affine_{}"` gives `affine::<T>` for `affine_f32`, `affine_bf16` and the rest, which keep their
    /// own launchers too.
    pub fn family(&mut self, pattern: impl Into<String>) -> &mut Self {
        self.families.push(pattern.into());
        self
    }

    /// Gives a template instance or an overload a launcher named `rust_name`.
    ///
    /// `expression` is C++ at global scope: `"gemm<128, float>"`, or for an overload its name and
    /// parameter types, `"add(float*, int)"`. In a module of several files, the first must define it.
    pub fn instantiate(
        &mut self,
        expression: impl Into<String>,
        rust_name: impl Into<String>,
    ) -> &mut Self {
        self.instances
            .push(Instance { expression: expression.into(), rust_name: Some(rust_name.into()) });
        self
    }
}
