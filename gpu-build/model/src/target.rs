//! Targets: what code is compiled for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::codec;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Nvidia(Arch),
    /// One of AMD's, as [`amd::parse`](crate::amd::parse) gives it.
    Amd(String),
}

/// An NVIDIA architecture, such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub capability: Capability,
    pub scope: Scope,
}

/// A compute capability as target lists spell it: 90 is 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Plain,
    /// `f`: this and later GPUs of the same major version, other than Tegra ones.
    Family,
    /// `a`: this GPU alone.
    Exact,
}

codec!(
    enum Target {
        Nvidia(arch),
        Amd(name),
    }
);
codec!(struct Arch { capability, scope });
codec!(struct Capability(number));
codec!(
    enum Scope {
        Plain,
        Family,
        Exact,
    }
);

impl Capability {
    /// Jetson Thor as CUDA 12.8 and 12.9 number it.
    pub const THOR_IN_CUDA_12: Self = Self(101);
    pub const THOR: Self = Self(110);

    /// Whether it is a Tegra chip, as in a Jetson. Such a GPU runs only its own machine code, and
    /// no other GPU runs that. gpu-runtime has the same list.
    pub fn is_tegra(self) -> bool {
        matches!(self.0, 32 | 53 | 62 | 72 | 87 | 88 | 101 | 110)
    }

    pub fn major(self) -> u32 {
        self.0 / 10
    }
}

impl Arch {
    pub const fn plain(capability: Capability) -> Self {
        Self { capability, scope: Scope::Plain }
    }

    /// Reads `90`, `90a`, `9.0`, `sm_90` or `compute_90`, in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        let bare = ["sm_", "sm", "compute_"].iter().find_map(|prefix| text.strip_prefix(prefix));
        let text = bare.unwrap_or(text);
        let (digits, scope) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Scope::Exact),
            (_, Some(digits)) => (digits, Scope::Family),
            _ => (text, Scope::Plain),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.to_owned(),
        };
        let is_number =
            (2..=4).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
        Some(Self { capability: Capability(digits.parse().ok().filter(|_| is_number)?), scope })
    }

    /// Whether machine code for this architecture runs on that GPU.
    pub fn cubin_serves(self, gpu: Capability) -> bool {
        if self.scope == Scope::Exact || self.capability.is_tegra() || gpu.is_tegra() {
            return self.capability == gpu;
        }
        self.capability.major() == gpu.major() && self.capability <= gpu
    }

    /// Whether PTX for this architecture can be compiled for that GPU.
    pub fn ptx_serves(self, gpu: Capability) -> bool {
        let is_renumbered =
            self.capability == Capability::THOR_IN_CUDA_12 && gpu == Capability::THOR;
        match self.scope {
            Scope::Plain => self.capability <= gpu,
            Scope::Family | Scope::Exact => self.cubin_serves(gpu) || is_renumbered,
        }
    }

    /// The nearest of these whose machine code runs on the GPU, or else the nearest whose PTX does.
    pub fn nearest(among: impl IntoIterator<Item = Self>, gpu: Capability) -> Option<Self> {
        let fitting = among.into_iter().filter(|arch| arch.ptx_serves(gpu));
        fitting.max_by_key(|arch| (arch.cubin_serves(gpu), *arch))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

crate::encode!(
    enum Vendor {
        Nvidia,
        Amd,
    }
);

impl Vendor {
    pub fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "nvptx64" => Some(Self::Nvidia),
            "amdgcn" => Some(Self::Amd),
            _ => None,
        }
    }
}

impl Target {
    pub fn vendor(&self) -> Vendor {
        if self.nvidia().is_some() { Vendor::Nvidia } else { Vendor::Amd }
    }

    /// What LLVM calls its processor.
    pub fn chip(&self) -> String {
        match self {
            Self::Amd(name) => crate::amd::processor(name).to_owned(),
            nvidia => nvidia.to_string(),
        }
    }

    /// Reads a target's name, in either case. One that is wrong gives a target that no build has.
    pub fn named(name: &str) -> Self {
        let name = name.trim().to_lowercase();
        Arch::parse(&name)
            .map_or_else(|| Self::Amd(crate::amd::parse(&name).unwrap_or(name)), Self::Nvidia)
    }

    /// Its name in a file's or a function's, such as `gfx90a_xnack_off`.
    pub fn word(&self) -> String {
        let name = self.to_string() + ":";
        name.replace("+:", "_on:")
            .replace("-:", "_off:")
            .trim_end_matches(':')
            .replace([':', '-'], "_")
    }

    pub fn nvidia(&self) -> Option<Arch> {
        match self {
            Self::Nvidia(arch) => Some(*arch),
            _ => None,
        }
    }
}

/// Without a prefix: `90a`.
impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.scope {
            Scope::Plain => "",
            Scope::Family => "f",
            Scope::Exact => "a",
        };
        write!(f, "{}{suffix}", self.capability.0)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(arch) => write!(f, "sm_{arch}"),
            Self::Amd(name) => f.write_str(name),
        }
    }
}

/// What a target puts in the fatbin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Machine code, which a target list spells `-real`.
    Real,
    /// PTX, which a target list spells `-virtual`.
    Virtual,
    Both,
}

crate::encode!(
    enum Code {
        Real,
        Virtual,
        Both,
    }
);

impl Code {
    pub fn has_cubin(self) -> bool {
        self != Self::Virtual
    }

    pub fn has_ptx(self) -> bool {
        self != Self::Real
    }

    /// All that either has.
    pub fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Both }
    }
}

/// The targets of a module or a library.
#[derive(Clone, Default)]
pub struct Targets {
    pub built: BTreeMap<Target, Code>,
    /// Those built, and those that `build.rs` asks for but this build leaves out. The API covers all.
    pub declared: BTreeSet<Target>,
    /// What the module demands of a GPU, as text for messages.
    pub requirement: Option<String>,
}

impl Targets {
    /// In ascending order.
    pub fn built_for_nvidia(&self) -> Vec<(Arch, Code)> {
        self.built.iter().filter_map(|(target, code)| Some((target.nvidia()?, *code))).collect()
    }

    /// In ascending order.
    pub fn declared_for_nvidia(&self) -> Vec<Arch> {
        self.declared.iter().filter_map(Target::nvidia).collect()
    }

    pub fn builds(&self, arch: Arch) -> bool {
        self.built.contains_key(&Target::Nvidia(arch))
    }

    pub fn declares(&self, vendor: Vendor) -> bool {
        self.declared.iter().any(|target| target.vendor() == vendor)
    }
}

/// A release of CUDA, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

crate::encode!(struct Release { major, minor });

impl Release {
    /// The oldest that gpu-build works with.
    pub const OLDEST: Self = Self { major: 12, minor: 4 };

    /// Reads `12.4` or `12.4.131`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        Some(Self { major, minor })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(arch: &str, serves: fn(Arch, Capability) -> bool) -> Vec<u32> {
        let arch = Arch::parse(arch).unwrap();
        let gpus = [70, 72, 75, 80, 86, 87, 88, 89, 100, 101, 103, 110, 120];
        gpus.into_iter().filter(|gpu| serves(arch, Capability(*gpu))).collect()
    }

    #[test]
    fn machine_code_never_passes_to_or_from_a_tegra_gpu() {
        assert_eq!(served("70", Arch::cubin_serves), [70, 75]);
        assert_eq!(served("80", Arch::cubin_serves), [80, 86, 89]);
        assert_eq!(served("87", Arch::cubin_serves), [87]);
        assert_eq!(served("100f", Arch::cubin_serves), [100, 103]);
        assert_eq!(served("101", Arch::cubin_serves), [101]);
    }

    #[test]
    fn ptx_reaches_tegra_gpus_unless_it_is_for_another_family() {
        assert_eq!(served("86", Arch::ptx_serves), [86, 87, 88, 89, 100, 101, 103, 110, 120]);
        assert_eq!(served("100f", Arch::ptx_serves), [100, 103]);
        assert_eq!(served("101f", Arch::ptx_serves), [101, 110]);
        assert_eq!(served("101a", Arch::ptx_serves), [101, 110]);
        assert_eq!(served("110f", Arch::ptx_serves), [110]);
    }
}
