//! Finds the CUDA toolkit, the host compiler, other compilers and the local GPUs.

mod answers;
pub mod components;
pub mod gpus;
pub mod host;
mod identity;
mod layout;
mod libraries;
pub mod managed;
mod places;
pub mod programs;
mod search;
pub mod shared_library;
pub mod variables;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use model::digest::Digest;
use model::error::Result;
use model::target::{Arch, Capability, Release, Scope};

use crate::cache::Cache;
use crate::env::executable;
use answers::Answers;
use layout::Layout;
use places::first;

pub use answers::Tool;
pub use identity::Identity;
pub use libraries::{NvrtcFiles, is_alternate_build, library_in};
pub use places::newest_first;
pub use search::{Finder, bad_temp_dir, find};

pub struct Toolkit {
    /// The folder that holds `bin/nvcc`, with the headers and libraries.
    pub root: PathBuf,
    /// The folder that nvcc calls its own, which differs where `bin/nvcc` is a wrapper.
    pub home: PathBuf,
    /// The program that is run, which may be a wrapper.
    pub nvcc: PathBuf,
    /// The setter, the variable or the place by which it was found.
    pub origin: String,
    pub ptxas: PathBuf,
    pub fatbinary: PathBuf,
    pub release: Release,
    /// In ascending order. There is at least one.
    pub capabilities: Vec<Capability>,
    /// Changes when any of the compilers does, or a variable that they read, but not when it is moved.
    pub identity: Digest,
    /// The programs and libraries that `identity` stands for.
    files: Vec<PathBuf>,
    /// Whether `bin/nvcc` is a script around NVIDIA's program.
    is_wrapped: bool,
    answers: Answers,
    nvrtc: OnceLock<NvrtcFiles>,
}

impl Toolkit {
    /// Checks that the install is whole and new enough, or says why it is not. With a cache, a
    /// toolkit that has been opened before starts no process.
    pub fn open(root: &Path, cache: Option<&Cache>) -> Result<Self, String> {
        let nvcc = executable(&root.join("bin"), "nvcc");
        if !nvcc.is_file() {
            return Err("no bin/nvcc".into());
        }
        Self::of_program(&nvcc, cache)
    }

    /// As [`open`](Self::open), for the toolkit that this nvcc runs. It may be a link or a wrapper.
    pub fn of_program(nvcc: &Path, cache: Option<&Cache>) -> Result<Self, String> {
        let programs = Layout::of(nvcc)?;
        let answers = programs.answers(cache)?;
        let release = release_in(&answers.banner).ok_or("`nvcc --version` names no release")?;
        if release < Release::OLDEST {
            let oldest = Release::OLDEST;
            return Err(format!("CUDA {release} is older than {oldest}, the oldest that works"));
        }
        let capabilities = gpus::capabilities_in(&answers.gpu_codes);
        if capabilities.is_empty() {
            return Err("`nvcc --list-gpu-code` lists no targets".into());
        }
        if !programs.has_cicc && programs.is_real {
            return Err("it has nvcc, but no nvvm/bin/cicc".into());
        }
        Ok(Self {
            identity: programs.key(cache).with(&answers.banner).digest(),
            files: programs.files,
            is_wrapped: !programs.is_real,
            origin: String::new(),
            root: programs.root,
            home: programs.home,
            nvcc: programs.nvcc,
            ptxas: programs.ptxas,
            fatbinary: programs.fatbinary,
            release,
            capabilities,
            answers,
            nvrtc: OnceLock::new(),
        })
    }

    /// The folders of its own headers, libraries and programs. A root such as `/usr` holds much else.
    pub fn own_folders(&self) -> Vec<PathBuf> {
        installed_folders(&[&self.home, &self.root])
    }

    pub fn knows(&self, arch: Arch) -> bool {
        self.capabilities.contains(&arch.capability)
            && (arch.scope == Scope::Plain
                || self.answers.mention(Tool::Nvcc, &format!("sm_{arch}")))
    }

    /// Whether one of its programs has this long option.
    pub fn takes(&self, tool: Tool, option: &str) -> bool {
        self.answers.mention(tool, option)
    }

    /// One of the programs beside nvcc that only some builds need.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        let places = [&self.home, &self.root].map(|folder| executable(&folder.join("bin"), name));
        let cure = "Install the whole of the toolkit's nvcc component.";
        first(name, places.into(), Path::is_file, cure)
    }

    pub fn libdevice(&self) -> Result<PathBuf> {
        let places = vec![
            self.home.join("nvvm/libdevice/libdevice.10.bc"),
            self.home.join("libdevice/libdevice.10.bc"),
            self.root.join("nvvm/libdevice/libdevice.10.bc"),
        ];
        let cure = "Install the toolkit's NVVM component (the wheel `nvidia-nvvm`).";
        first("libdevice", places, Path::is_file, cure)
    }
}

/// From `Cuda compilation tools, release 13.0, V13.0.88`.
fn release_in(banner: &str) -> Option<Release> {
    let (_, rest) = banner.split_once("release ")?;
    Release::parse(rest.split([',', '\n', '\r']).next()?)
}

/// The folders below these roots that belong to CUDA or ROCm.
pub fn installed_folders(roots: &[&Path]) -> Vec<PathBuf> {
    let names = ["bin", "include", "targets", "llvm", "nvvm", "lib", "lib64"];
    roots.iter().flat_map(|root| names.map(|name| root.join(name))).collect()
}
