//! The options that a build and a module share, and their setters on both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Build, Compiler, Library, Module, Rocdl, Select};
use crate::CustomTarget;

/// A form in which a module is embedded. Each gives the module an accessor of the same name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Format {
    /// Machine code and PTX for all targets in one compressed image. The default.
    Fatbin,
    /// Machine code for each target.
    Cubin,
    /// PTX text for each target, ending in one NUL.
    Ptx,
    /// Linked and optimised LLVM bitcode for each target that LLVM compiles.
    Bitcode,
    /// A code object for each AMD target. The default for those.
    Hsaco,
}

/// What to do when a kernel spills registers to local memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spills {
    /// Nothing; the kernel's metadata still has the figures.
    #[default]
    Allow,
    /// A build warning for each kernel and target.
    Warn,
    /// Fail the build.
    Deny,
}

/// Options for a tool: a list with one argument in each item, or one string that is split as a
/// POSIX shell would split it, with nothing expanded.
pub trait Arguments: sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn into_words(self) -> super::Words;
    }
}

#[derive(Clone, Debug)]
pub enum Words {
    Quoted(String),
    List(Vec<String>),
}

macro_rules! arguments {
    ($(impl[$($generics:tt)*] $ty:ty => |$this:ident| $words:expr;)*) => {$(
        impl<$($generics)*> Arguments for $ty {}
        impl<$($generics)*> sealed::Sealed for $ty {
            fn into_words(self) -> Words {
                let $this = self;
                $words
            }
        }
    )*};
}

fn list(items: &[impl AsRef<str>]) -> Words {
    Words::List(items.iter().map(|item| item.as_ref().to_owned()).collect())
}

arguments! {
    impl[] &str => |text| Words::Quoted(text.to_owned());
    impl[] &String => |text| Words::Quoted(text.clone());
    impl[] String => |text| Words::Quoted(text);
    impl[S: AsRef<str>] &[S] => |items| list(items);
    impl[S: AsRef<str>] Vec<S> => |items| list(&items);
    impl[S: AsRef<str>] &Vec<S> => |items| list(items);
    impl[S: AsRef<str>, const N: usize] [S; N] => |items| list(&items);
    impl[S: AsRef<str>, const N: usize] &[S; N] => |items| list(items);
}

macro_rules! options {
    (lists { $($list:ident: $item:ty,)* } values { $($value:ident: $ty:ty,)* }) => {
        /// Options as they were set. `plan` checks them and turns them into `CompileOptions`.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Options {
            $(pub $list: Vec<$item>,)*
            $(pub $value: Option<$ty>,)*
        }

        impl Options {
            /// These options with `top`'s appended or in their place.
            pub fn under(&self, top: &Self) -> Self {
                Self {
                    $($list: [self.$list.as_slice(), &top.$list].concat(),)*
                    $($value: top.$value.as_ref().or(self.$value.as_ref()).cloned(),)*
                }
            }
        }
    };
}

options! {
    lists {
        includes: PathBuf,
        defines: (String, Option<String>),
        flags: String,
        ptxas: Words,
        fatbinary: Words,
        libnvvm_options: Words,
        libraries: Library,
        custom_targets: Arc<dyn CustomTarget>,
    }
    values {
        archs: String,
        formats: Vec<Format>,
        std: String,
        opt_level: u32,
        fast_math: bool,
        ftz: bool,
        line_info: bool,
        device_debug: bool,
        max_registers: u32,
        spills: Spills,
        host_compiler: PathBuf,
        compiler: Compiler,
        split: bool,
        fast_compile: bool,
        nvptxcompiler: bool,
        nvfatbin: bool,
        select: Select,
        section: String,
        keep_intermediates: bool,
        triple: String,
        features: String,
        libnvvm: bool,
        rocdl: Rocdl,
        mlir_pipeline: String,
        mlir_opt: PathBuf,
        clang: PathBuf,
        rocm: PathBuf,
    }
}

macro_rules! setters {
    ($($builder:ty),*) => {$(
        impl $builder {
            /// Adds a folder to search for headers.
            pub fn include(&mut self, dir: impl AsRef<Path>) -> &mut Self {
                self.options.includes.push(dir.as_ref().to_owned());
                self
            }

            /// Defines a macro; `None` defines it as `1`. The value stays exactly as written, and
            /// a later definition of the same name replaces an earlier one.
            pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
                self.options.defines.push((name.to_owned(), value.into().map(str::to_owned)));
                self
            }

            /// Adds one argument for the compiler, such as `--expt-relaxed-constexpr`.
            pub fn flag(&mut self, flag: impl Into<String>) -> &mut Self {
                self.options.flags.push(flag.into());
                self
            }

            /// Sets the targets, such as `"80;90a-real;120-virtual"`, `"native"` or `"all-major"`.
            ///
            /// On a build the default is `"portable"`, and `GPU_BUILD_ARCHS` replaces the list.
            /// On a module it is a requirement, which the build's list can only filter.
            pub fn archs(&mut self, list: impl Into<String>) -> &mut Self {
                self.options.archs = Some(list.into());
                self
            }

            /// Sets the forms to embed. One that a module's source and targets cannot have is passed
            /// over, and a vendor that is then left with none gets its default.
            pub fn formats(&mut self, formats: impl IntoIterator<Item = Format>) -> &mut Self {
                self.options.formats = Some(formats.into_iter().collect());
                self
            }

            /// Sets the C++ standard, such as `"c++20"`. The default is the compiler's.
            pub fn std(&mut self, standard: impl Into<String>) -> &mut Self {
                self.options.std = Some(standard.into());
                self
            }

            /// Sets the optimisation level of device code, from 0 to 3. Cargo's profile has no
            /// effect on it: device code is optimised unless you say otherwise.
            pub fn opt_level(&mut self, level: u32) -> &mut Self {
                self.options.opt_level = Some(level);
                self
            }

            /// Trades accuracy for speed in division, square roots and math functions, and flushes
            /// denormals unless [`ftz`](Self::ftz) says otherwise.
            pub fn fast_math(&mut self, enable: bool) -> &mut Self {
                self.options.fast_math = Some(enable);
                self
            }

            /// Flushes single-precision denormals to zero.
            pub fn ftz(&mut self, enable: bool) -> &mut Self {
                self.options.ftz = Some(enable);
                self
            }

            /// Keeps source lines for profilers and compute-sanitizer, at no cost in speed.
            pub fn line_info(&mut self, enable: bool) -> &mut Self {
                self.options.line_info = Some(enable);
                self
            }

            /// Builds device code for a debugger, unoptimised. Cargo's dev profile does not imply it.
            pub fn device_debug(&mut self, enable: bool) -> &mut Self {
                self.options.device_debug = Some(enable);
                self
            }

            /// Caps the registers of each thread, in kernels that have no launch bounds.
            pub fn max_registers(&mut self, count: u32) -> &mut Self {
                self.options.max_registers = Some(count);
                self
            }

            /// Warns or fails when a kernel spills registers.
            pub fn spills(&mut self, policy: Spills) -> &mut Self {
                self.options.spills = Some(policy);
                self
            }

            /// Adds options for ptxas: `["-O2", "--fmad=false"]` or `"-O2 --fmad=false"`.
            pub fn ptxas_options(&mut self, options: impl Arguments) -> &mut Self {
                self.options.ptxas.push(options.into_words());
                self
            }

            /// Adds options for fatbinary, such as `"--compress-mode=speed"`.
            pub fn fatbinary_options(&mut self, options: impl Arguments) -> &mut Self {
                self.options.fatbinary.push(options.into_words());
                self
            }

            /// Forces nvcc or NVRTC. The report says which one was chosen, and why.
            pub fn compiler(&mut self, compiler: Compiler) -> &mut Self {
                self.options.compiler = Some(compiler);
                self
            }

            /// Compiles the source in parts, by kernel, to fill the cores and to recompile less after
            /// an edit. The default is to split a source of 64 KB or more, where that is safe.
            pub fn split(&mut self, enable: bool) -> &mut Self {
                self.options.split = Some(enable);
                self
            }

            /// Compiles several times faster, to slower code, for development. It needs CUDA 12.9.
            /// `GPU_BUILD_FAST_COMPILE=1` turns it on wherever this is not called.
            pub fn fast_compile(&mut self, enable: bool) -> &mut Self {
                self.options.fast_compile = Some(enable);
                self
            }

            /// Makes cubins with the nvPTXCompiler library, in place of the ptxas program.
            pub fn nvptxcompiler(&mut self, enable: bool) -> &mut Self {
                self.options.nvptxcompiler = Some(enable);
                self
            }

            /// Makes fatbins with the nvFatbin library, in place of the fatbinary program.
            pub fn nvfatbin(&mut self, enable: bool) -> &mut Self {
                self.options.nvfatbin = Some(enable);
                self
            }

            /// Embeds the objects of only one of the targets.
            pub fn select(&mut self, select: Select) -> &mut Self {
                self.options.select = Some(select);
                self
            }

            /// Puts the images in this section of the executable. `cuobjdump` lists the fatbins in
            /// `".nv_fatbin"`, which must then hold nothing else.
            pub fn section(&mut self, name: impl Into<String>) -> &mut Self {
                self.options.section = Some(name.into());
                self
            }

            /// Writes each step's output, from the first IR to machine code, to
            /// `gpu-build/<name>.intermediates` in the output folder.
            pub fn keep_intermediates(&mut self, enable: bool) -> &mut Self {
                self.options.keep_intermediates = Some(enable);
                self
            }

            /// Also compiles the source for a target that another crate defines. A source with
            /// such a target may have any extension.
            pub fn custom_target(&mut self, target: impl CustomTarget) -> &mut Self {
                self.options.custom_targets.push(Arc::new(target));
                self
            }

            /// Sets the C++ compiler that nvcc preprocesses with, in place of `NVCC_CCBIN`.
            pub fn host_compiler(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.host_compiler = Some(path.as_ref().to_owned());
                self
            }
        }
    )*};
}

setters!(Build, Module);
