//! Targets: what code is compiled for.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Target {
    Nvidia(Arch),
    /// An AMD processor, such as `gfx90a`.
    Amd(String),
}

/// An NVIDIA architecture, such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Arch {
    pub capability: Capability,
    pub scope: Scope,
}

/// A compute capability as target lists spell it: 90 is 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Capability(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Scope {
    Plain,
    /// `f`: this and later GPUs of the same major version.
    Family,
    /// `a`: this GPU alone.
    Exact,
}

impl Capability {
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
        match self.scope {
            Scope::Exact => self.capability == gpu,
            _ => self.capability.major() == gpu.major() && self.capability <= gpu,
        }
    }

    /// Whether PTX for this architecture can be compiled for that GPU.
    pub fn ptx_serves(self, gpu: Capability) -> bool {
        self.cubin_serves(gpu) || (self.scope == Scope::Plain && self.capability <= gpu)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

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

/// The items with `, ` between them.
pub(crate) fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
