//! Toolchain discovery: the CUDA toolkit, the host compiler and the local GPUs.

mod answers;
pub(crate) mod components;
pub(crate) mod gpus;
pub(crate) mod host;
pub(crate) mod libraries;
pub(crate) mod managed;
pub(crate) mod programs;
mod search;
pub(crate) mod variables;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::cache::{Cache, Digest, Entry, Key};
use crate::env::executable;
use crate::error::{Error, Result};
use crate::target::{Arch, Capability, Scope};
use answers::Answers;

pub(crate) use answers::Tool;
pub(crate) use search::find_with;
#[cfg(with_llvm)]
pub(crate) use search::newest_first;
#[cfg(feature = "cli")]
pub(crate) use search::{bad_temp_dir, find};

pub(crate) const OLDEST: Release = Release { major: 12, minor: 4 };

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub(crate) struct Release {
    pub major: u32,
    pub minor: u32,
}

#[derive(Debug)]
pub(crate) struct Toolkit {
    /// The folder that holds `bin/nvcc`.
    pub root: PathBuf,
    /// The folder that nvcc calls its own, which differs where `bin/nvcc` is a wrapper.
    pub home: PathBuf,
    pub nvcc: PathBuf,
    pub ptxas: PathBuf,
    pub fatbinary: PathBuf,
    pub release: Release,
    /// In ascending order.
    pub capabilities: Vec<Capability>,
    /// Changes when any of the compilers does, or a variable that they read.
    pub identity: Digest,
    answers: Answers,
    nvrtc: std::sync::OnceLock<([PathBuf; 2], Vec<PathBuf>)>,
}

impl Toolkit {
    /// Checks that the install is whole and new enough, or says why it is not.
    #[cfg(feature = "cli")]
    pub fn open(root: &Path) -> Result<Self, String> {
        Self::open_with(root, None)
    }

    /// With a cache, a toolkit that has been opened before starts no process.
    fn open_with(root: &Path, cache: Option<&Cache>) -> Result<Self, String> {
        let nvcc = executable(&root.join("bin"), "nvcc");
        let real_nvcc = nvcc.canonicalize().map_err(|_| "no bin/nvcc".to_owned())?;
        // A link to nvcc cannot find its profile, so the real file is run. Debian's is a wrapper
        // script around the one in /usr/lib/nvidia-cuda-toolkit.
        let is_real = real_nvcc.with_file_name("nvcc.profile").exists() && !cfg!(windows);
        let nvcc = if is_real { real_nvcc } else { nvcc };
        let debian = root.join("lib/nvidia-cuda-toolkit");
        let home = match nvcc.ancestors().nth(2) {
            _ if !is_real && debian.is_dir() => debian,
            Some(home) => home.to_owned(),
            None => root.to_owned(),
        };
        let tool = |name: &str| {
            let places = [&home, root].map(|dir| executable(&dir.join("bin"), name));
            places
                .into_iter()
                .find(|path| path.is_file())
                .ok_or(format!("it has nvcc, but no {name}"))
        };
        let (ptxas, fatbinary) = (tool("ptxas")?, tool("fatbinary")?);
        let cicc = [home.join("nvvm/bin"), home.join("bin"), root.join("nvvm/bin")]
            .iter()
            .map(|dir| executable(dir, "cicc"))
            .find(|path| path.is_file());
        let profile = nvcc.with_file_name("nvcc.profile");
        let parts = [&nvcc, &ptxas, &fatbinary, &profile].into_iter().chain(&cicc);
        let stamps = parts.fold(Key::new("toolkit"), |key, part| key.with_stamp(part));

        // A wrapper may run another nvcc each time, so it is always asked.
        let cache = cache.filter(|_| profile.exists());
        let key = stamps.clone().with_own_code();
        let answers = match cache.and_then(|cache| cache.get(&key)) {
            Some(Entry { facts, .. }) => facts,
            None => {
                let entry = Entry::new(Answers::ask([&nvcc, &ptxas, &fatbinary])?, []);
                if let Some(cache) = cache.filter(|_| entry.facts.are_whole()) {
                    cache.put(&key, &entry);
                }
                entry.facts
            }
        };
        let release =
            Release::from_banner(&answers.banner).ok_or("`nvcc --version` names no release")?;
        if release < OLDEST {
            return Err(format!("CUDA {release} is older than {OLDEST}, the oldest that works"));
        }
        let listed = answers.gpu_codes.split_whitespace().filter_map(Arch::parse);
        let mut capabilities: Vec<_> = listed.map(|arch| arch.capability).collect();
        capabilities.sort();
        capabilities.dedup();
        if capabilities.is_empty() {
            return Err("`nvcc --list-gpu-code` lists no targets".into());
        }
        if cicc.is_none() && is_real {
            return Err("it has nvcc, but no nvvm/bin/cicc".into());
        }
        Ok(Self {
            root: root.to_owned(),
            home,
            nvcc,
            ptxas,
            fatbinary,
            release,
            capabilities,
            identity: stamps.with(&answers.banner).digest(),
            answers,
            nvrtc: Default::default(),
        })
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
        let places = [&self.home, &self.root].map(|dir| executable(&dir.join("bin"), name));
        places.iter().find(|path| path.is_file()).cloned().ok_or_else(|| Error::NotFound {
            what: name.into(),
            tried: places.iter().map(|path| path.display().to_string()).collect(),
            cure: "Install the whole of the toolkit's nvcc component.".into(),
        })
    }

    pub fn libdevice(&self) -> Result<PathBuf> {
        let folders = [
            self.home.join("nvvm/libdevice"),
            self.home.join("libdevice"),
            self.root.join("nvvm/libdevice"),
        ];
        let places = folders.map(|folder| folder.join("libdevice.10.bc"));
        let cure = "Install the toolkit's NVVM component (the wheel `nvidia-nvvm`).";
        first("libdevice", places.into(), Path::is_file, cure)
    }
}

/// The first of the places that has `what`.
fn first(
    what: &str,
    places: Vec<PathBuf>,
    is_there: impl Fn(&Path) -> bool,
    cure: &str,
) -> Result<PathBuf> {
    let mut tried: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
    tried.dedup();
    places.into_iter().find(|place| is_there(place)).ok_or(Error::NotFound {
        what: what.into(),
        tried,
        cure: cure.into(),
    })
}

impl Release {
    /// From `Cuda compilation tools, release 13.0, V13.0.88`.
    fn from_banner(banner: &str) -> Option<Self> {
        Self::parse(banner.split_once("release ")?.1.split([',', '\n', '\r']).next()?)
    }

    /// Each number that a release from `first` up to this one could have.
    pub fn all_from(self, first: Self) -> impl Iterator<Item = Self> {
        let all = (first.major..=self.major.min(99))
            .flat_map(|major| (0..10).map(move |minor| Self { major, minor }));
        all.filter(move |release| (first..self).contains(release)).chain([self])
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split('.').map(|number| number.parse().ok());
        Some(Self { major: numbers.next()??, minor: numbers.next()?? })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
