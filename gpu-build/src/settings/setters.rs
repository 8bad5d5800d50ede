//! The setters that several builders have.

use std::path::Path;
use std::sync::Arc;

use super::{
    Arguments, Bitcode, Build, Compiler, CustomTarget, Format, Include, Library, LibraryFiles,
    Module, Rocdl, Select, Spills,
};

macro_rules! for_compilers {
    ($($builder:ty),*) => {$(
        /// How C++ is compiled.
        impl $builder {
            /// Adds a folder to search for headers.
            pub fn include(&mut self, dir: impl AsRef<Path>) -> &mut Self {
                self.options.includes.push(Include::Folder(dir.as_ref().to_owned()));
                self
            }

            /// With `false`, the result is images and objects alone. No launchers, declarations or mirrors
            /// are generated, and no work is done for them.
            pub fn launchers(&mut self, enable: bool) -> &mut Self {
                self.options.launchers = Some(enable);
                self
            }

            /// Adds a folder of a git repository to search for headers, such as CUTLASS's `include`.
            ///
            /// `commit` must be a full hash. The `git` command fetches it once into the cache, and
            /// later builds need no network. When Cargo is offline, nothing is fetched.
            pub fn git_include(
                &mut self,
                url: impl Into<String>,
                commit: impl Into<String>,
                folder: impl AsRef<Path>,
            ) -> &mut Self {
                let folder = folder.as_ref().to_owned();
                self.options.includes.push(Include::Git { url: url.into(), commit: commit.into(), folder });
                self
            }

            /// Defines a macro; `None` defines it as `1`. The value stays exactly as written, and
            /// a later definition of the same name replaces an earlier one.
            pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
                self.options.defines.push((name.to_owned(), value.into().map(str::to_owned)));
                self
            }

            /// Adds one argument for the compiler, such as `--expt-relaxed-constexpr`. It means what it
            /// does to nvcc, so `-DA=1,B=2` defines two macros.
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

            /// Compiles several times faster, to slower code, for development. It needs CUDA 12.9.
            /// `GPU_BUILD_FAST_COMPILE=1` turns it on wherever this is not called.
            pub fn fast_compile(&mut self, enable: bool) -> &mut Self {
                self.options.fast_compile = Some(enable);
                self
            }
        }
    )*};
}

for_compilers!(Build, Module, Library, LibraryFiles);

macro_rules! for_all_files {
    ($($builder:ty),*) => {$(
        /// What all of its files have in common.
        impl $builder {
            /// Lets at most so many of its compilers run at once, for sources that take much memory.
            /// Cargo's own limit holds too, and so does the build's for a module or a library.
            pub fn max_jobs(&mut self, count: usize) -> &mut Self {
                self.options.max_jobs = Some(count);
                self
            }

            /// Sets the C++ compiler that nvcc uses, in place of `CUDAHOSTCXX` or `NVCC_CCBIN`.
            pub fn host_compiler(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.host_compiler = Some(path.as_ref().to_owned());
                self
            }

            /// Compiles relocatable device code and links it, which kernels that launch kernels
            /// need. A module of several files has it anyway.
            pub fn relocatable(&mut self, enable: bool) -> &mut Self {
                self.options.relocatable = Some(enable);
                self
            }
        }
    )*};
}

for_all_files!(Build, Module, Library);

macro_rules! for_images {
    ($($builder:ty),*) => {$(
        /// How modules are made and embedded.
        impl $builder {
            /// Sets the forms to embed. One that a module's source and targets cannot have is passed
            /// over, and a vendor that is then left with none gets its default.
            pub fn formats(&mut self, formats: impl IntoIterator<Item = Format>) -> &mut Self {
                self.options.formats = Some(formats.into_iter().collect());
                self
            }

            /// Warns or fails when a kernel spills registers.
            pub fn spills(&mut self, policy: Spills) -> &mut Self {
                self.options.spills = Some(policy);
                self
            }

            /// Forces nvcc or NVRTC. The report says which one was chosen, and why.
            pub fn compiler(&mut self, compiler: Compiler) -> &mut Self {
                self.options.compiler = Some(compiler);
                self
            }

            /// Compiles the source in parts, by kernel, to fill the cores and to recompile less after
            /// an edit. By default a source that is large or has many kernels is split, where its
            /// machine code stays the same.
            pub fn split(&mut self, enable: bool) -> &mut Self {
                self.options.split = Some(enable);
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

            /// Optimises a linked module across its files. It then has PTX too.
            pub fn lto(&mut self, enable: bool) -> &mut Self {
                self.options.lto = Some(enable);
                self
            }
        }

        /// LLVM IR, MLIR and AMD targets. They need the `llvm` feature.
        impl $builder {
            /// Links what the IR needs from this library (`.bc` or `.ll`), ahead of libdevice.
            pub fn link_bitcode(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.libraries.push(Bitcode::File(path.as_ref().to_owned()));
                self
            }

            /// Like [`link_bitcode`](Self::link_bitcode), from memory. `name` is for messages.
            pub fn link_bitcode_bytes(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> &mut Self {
                self.options.libraries.push(Bitcode::Bytes { name: name.into(), bytes: bytes.into() });
                self
            }

            /// Compiles IR for this triple, whatever triple the IR has.
            pub fn triple(&mut self, triple: impl Into<String>) -> &mut Self {
                self.options.triple = Some(triple.into());
                self
            }

            /// Sets LLVM's target features, such as `"+ptx80"` or `"-xnack"`. Each goes to its own
            /// vendor's targets. The default PTX version is the newest that LLVM and ptxas share.
            pub fn features(&mut self, features: impl Into<String>) -> &mut Self {
                self.options.features = Some(features.into());
                self
            }

            /// Generates PTX from IR with libNVVM, in place of LLVM.
            pub fn libnvvm(&mut self, enable: bool) -> &mut Self {
                self.options.libnvvm = Some(enable);
                self
            }

            /// Adds options for libNVVM, such as `"-opt=0 -ftz=1"`.
            pub fn libnvvm_options(&mut self, options: impl Arguments) -> &mut Self {
                self.options.libnvvm_options.push(options.into_words());
                self
            }

            /// Sets the options of AMD targets.
            pub fn rocdl(&mut self, options: Rocdl) -> &mut Self {
                self.options.rocdl = Some(options);
                self
            }

            /// Replaces the passes that lower MLIR to its LLVM dialects. In them, `{chip}` stands
            /// for the target, and `{dialect}` for `nvvm` or `rocdl`.
            pub fn mlir_pipeline(&mut self, passes: impl Into<String>) -> &mut Self {
                self.options.mlir_pipeline = Some(passes.into());
                self
            }

            /// Lowers MLIR with this program, such as a project's own `opt` tool.
            pub fn mlir_opt(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.mlir_opt = Some(path.as_ref().to_owned());
                self
            }

            /// Compiles HIP with this clang.
            pub fn clang(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.clang = Some(path.as_ref().to_owned());
                self
            }

            /// Takes HIP's headers and the device libraries from this folder, in place of `ROCM_PATH`.
            pub fn rocm(&mut self, path: impl AsRef<Path>) -> &mut Self {
                self.options.rocm = Some(path.as_ref().to_owned());
                self
            }
        }
    )*};
}

for_images!(Build, Module);
