//! How a source is to be compiled, once its settings have been checked and typed.

use std::path::PathBuf;

use crate::digest::Blob;
use crate::encode;
use crate::language::FlagStyle;
use crate::macros::Macros;
use crate::target::{Target, Vendor};

/// A module's or a library's setters, together with its flags and nvcc's variables.
#[derive(Clone, Default)]
pub struct CompileOptions {
    pub includes: Vec<PathBuf>,
    /// The checkouts that some of those folders are in.
    pub checkouts: Vec<Checkout>,
    /// From `-isystem`.
    pub system_includes: Vec<PathBuf>,
    pub macros: Macros,
    pub std: Option<String>,
    pub opt_level: Option<u32>,
    pub fast_math: bool,
    pub ftz: Option<bool>,
    pub debug: DebugInfo,
    pub host_compiler: Option<ChosenPath>,
    pub compiler: CompilerChoice,
    pub split: Option<bool>,
    /// Whether Cargo does not optimise this build. Its code need only mean the same as nvcc's.
    pub is_debug_build: bool,
    /// Whether launchers or declarations are generated, and not images and objects alone.
    pub has_launchers: bool,
    pub fast_compile: bool,
    pub link: Link,
    /// What is left for the C++ compiler.
    pub flags: Vec<String>,
    /// Which compiler those flags were written for.
    pub flag_style: FlagStyle,
    /// The flags for its optimiser, which would be refused in the unoptimised compile for types.
    pub optimiser_flags: Vec<String>,
    /// Those of `flags` that nvcc would give to ptxas too, for PTX that nvcc did not make.
    pub shared_with_ptxas: Vec<String>,
    pub ptxas: Vec<String>,
    pub fatbinary: Vec<String>,
    pub nvlink: Vec<String>,
    pub nvptxcompiler: bool,
    pub nvfatbin: bool,
    /// The files that flags were read from, by gpu-build or by the host compiler.
    pub options_files: Vec<PathBuf>,
    /// From `--verbose`.
    pub is_verbose: bool,
    /// From `-x cu`: a library's C++ files are CUDA.
    pub is_all_cuda: bool,
    /// Whether the module is also compiled to OptiX-IR.
    pub has_optix_ir: bool,
    pub tile: Tile,
    pub intermediates: Intermediates,
    pub host_link: HostLink,
}

/// What nvcc's flags say about CUDA Tile C++.
#[derive(Clone, Copy, Default)]
pub struct Tile {
    pub is_enabled: bool,
    /// From `--tile-only`, and from `--simt-only`.
    pub is_only: bool,
    pub is_left_out: bool,
}

impl Tile {
    /// Whether a module is made of the source's Tile kernels.
    pub fn is_built(self) -> bool {
        self.is_only || (self.is_enabled && !self.is_left_out)
    }
}

/// A path that the user gave.
#[derive(Clone)]
pub struct ChosenPath {
    pub path: PathBuf,
    /// The setter, flag or variable that gave it, for messages.
    pub setting: String,
}

/// What the settings say about linking the program.
#[derive(Clone, Default)]
pub struct HostLink {
    /// The names from `link` and `-l`. One that starts with `:` is a whole file name.
    pub libraries: Vec<String>,
    /// From `-L`.
    pub folders: Vec<PathBuf>,
    /// From `--cudart`. The inner `None` links no runtime.
    pub runtime: Option<Option<Linkage>>,
    /// From `--cudadevrt=none`.
    pub omits_device_runtime: bool,
    /// Each flag that a library cannot honour, and the reason. A module links no host code, and
    /// ignores these as `nvcc -cubin` does.
    pub refusals: Vec<(String, &'static str)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Static,
    Shared,
}

impl CompileOptions {
    /// The options that shape the code, as nvcc spells them. No path is among them.
    pub fn summary(&self) -> Vec<String> {
        let options = [
            self.std.as_ref().map(|std| format!("-std={std}")),
            self.opt_level.map(|level| format!("-O{level}")),
            self.fast_math.then(|| "--use_fast_math".into()),
            self.ftz.map(|ftz| format!("--ftz={ftz}")),
        ];
        options.into_iter().flatten().collect()
    }
}

/// The files of a git repository at one commit.
#[derive(Clone, PartialEq)]
pub struct Checkout {
    pub url: String,
    /// Its full hash, in lower case.
    pub commit: String,
    /// The folder of headers, inside the repository.
    pub folder: PathBuf,
    /// Where the files are once they have been fetched.
    pub path: PathBuf,
}

impl Checkout {
    /// The call that asks for it, for messages.
    pub fn setting(&self) -> String {
        format!("git_include({:?}, {:?}, {:?})", self.url, self.commit, self.folder)
    }
}

/// What compiles CUDA C++.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CompilerChoice {
    #[default]
    Nvcc,
    Nvrtc,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugInfo {
    #[default]
    None,
    Lines,
    Full,
}

encode!(
    enum DebugInfo {
        None,
        Lines,
        Full,
    }
);

/// How the device code of a source meets that of others.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    #[default]
    None,
    /// As relocatable machine code.
    Separate,
    /// As IR, which is optimised as a whole.
    Optimised,
}

encode!(
    enum Link {
        None,
        Separate,
        Optimised,
    }
);

/// What becomes of the output of each step.
#[derive(Clone, Default)]
pub struct Intermediates {
    pub are_kept: bool,
    /// From `--keep-dir`, in place of the build's own folder.
    pub folder: Option<PathBuf>,
}

/// The options of the routes that go through LLVM.
#[derive(Clone)]
pub struct IrOptions {
    pub libraries: Vec<Ir>,
    pub triple: Option<(Vendor, String)>,
    pub features: Vec<String>,
    /// libNVVM's options, if it is the code generator.
    pub libnvvm: Option<Vec<String>>,
    pub amd: AmdOptions,
    pub gpu_module: Option<String>,
    pub mlir_pipeline: Option<String>,
    pub mlir_opt: Option<PathBuf>,
    pub clang: Option<PathBuf>,
    pub rocm: Option<PathBuf>,
}

impl IrOptions {
    pub fn triple_for(&self, target: &Target) -> &str {
        match (&self.triple, target.vendor()) {
            (Some((vendor, triple)), own) if *vendor == own => triple,
            (_, Vendor::Nvidia) => "nvptx64-nvidia-cuda",
            (_, Vendor::Amd) => "amdgcn-amd-amdhsa",
        }
    }

    /// NVIDIA's only features are PTX versions, so all the others are AMD's.
    pub fn features_for(&self, vendor: Vendor) -> Vec<String> {
        let mut features = self.features.clone();
        features.retain(|feature| feature.contains("ptx") == (vendor == Vendor::Nvidia));
        features
    }
}

/// LLVM IR, as text or bitcode.
#[derive(Clone)]
pub struct Ir {
    /// What messages call it.
    pub name: String,
    pub bytes: Blob,
}

encode!(struct Ir { name, bytes });

/// The options of AMD's targets, as in MLIR's `#rocdl.target`.
#[derive(Clone, Debug)]
pub struct AmdOptions {
    /// The code object version, times 100.
    pub abi: u32,
    pub wave64: Option<bool>,
    pub finite_only: bool,
    pub unsafe_math: bool,
    pub correct_sqrt: bool,
}

encode!(struct AmdOptions { abi, wave64, finite_only, unsafe_math, correct_sqrt });

impl Default for AmdOptions {
    fn default() -> Self {
        Self { abi: 500, wave64: None, finite_only: false, unsafe_math: false, correct_sqrt: true }
    }
}

impl AmdOptions {
    /// Chips before gfx10, whose names are a digit shorter, have only wavefronts of 64.
    pub fn is_wave64(&self, chip: &str) -> bool {
        crate::amd::first_processor(chip).len() < "gfx1000".len() || self.wave64 == Some(true)
    }

    /// The version of the code object. Generic targets came with version 6.
    pub fn abi_for(&self, chip: &str) -> u32 {
        if crate::amd::members(chip).is_some() { 600 } else { self.abi }
    }
}
