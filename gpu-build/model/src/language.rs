//! What planning needs to know of a language. It is plain data, so that planning knows no language.

use crate::target::{Arch, Capability};

/// What holds for every source in a language.
pub struct Profile {
    /// The extensions that `dir` picks up, in lower case.
    pub scanned: &'static [&'static str],
    /// The extensions that are sources only when the build script names the file.
    pub named: &'static [&'static str],
    pub production: Production,
    pub flags: FlagStyle,
    pub abilities: &'static [Ability],
}

impl Profile {
    pub fn has(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }
}

/// Where a module's objects come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Production {
    /// The source is compiled for each target of the build.
    Compiled,
    /// The source holds objects for the targets that its maker chose.
    ReadyMade,
    /// Only custom targets can compile the source.
    Custom,
}

/// Whose rules the arguments of `flag` follow.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum FlagStyle {
    /// They may be comma lists, and have escapes.
    #[default]
    Nvcc,
    Clang,
}

/// A setting that only some languages can honour.
#[derive(Clone, Copy, PartialEq)]
pub enum Ability {
    /// `instances` and `instantiate`.
    Templates,
    /// `signature`, for a source that need not state its parameters' types.
    StatedSignatures,
    /// `gpu_module`.
    GpuModules,
    /// Several files in a module, and `relocatable`.
    Linking,
    /// OptiX-IR and Tile kernels, which nvcc makes in place of PTX.
    NvccPhases,
    /// `cargo_features`.
    CargoFeatures,
    /// `Format::Bitcode` for NVIDIA's targets. AMD's always have it.
    NvidiaBitcode,
    /// Its compiler names every file that counts, so a bundle need not look for new headers.
    Imports,
}

/// The GPUs that one source can be compiled for.
#[derive(Clone, Copy)]
pub struct Reach {
    pub vendors: Vendors,
    /// The lowest NVIDIA target.
    pub floor: Capability,
    /// The NVIDIA target that it is tied to, such as `sm_90a`.
    pub only: Option<Arch>,
}

impl Reach {
    /// Every target of these vendors.
    pub const fn all_of(vendors: Vendors) -> Self {
        Self { vendors, floor: Capability(0), only: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Vendors {
    Nvidia,
    Amd,
    Both,
    /// NVIDIA, and AMD too if the module's own `archs` has targets of it.
    NvidiaUnlessNamed,
}
