//! A crate of kernels with its dependencies, as Cargo has resolved them.

use std::path::{Path, PathBuf};

use crate::binary::CrateFeatures;

/// What `rust_crate` and `cargo_features` ask for.
pub struct CrateRequest<'a> {
    pub path: &'a Path,
    /// `None` leaves the choice to the host's manifest.
    pub features: Option<Vec<String>>,
    /// A folder of the build's own, for the generated package.
    pub folder: PathBuf,
    /// Whether the code goes into a bundle, which serves every profile.
    pub is_export: bool,
}

pub struct RustCrate {
    /// The crate itself is first, and each package comes before those that it depends on.
    pub packages: Vec<Package>,
    /// Those of the packages that the host depends on, by the names that its code has for them.
    pub in_host: Vec<Dependency>,
    /// The features that `cargo_features` or the host's manifest gives the crate.
    pub features: Vec<String>,
    /// Whether it has its default features too.
    pub has_default_features: bool,
    /// Whether the GPU's copy must have the features of the host's. `cargo_features` lifts that.
    pub follows_host: bool,
    /// Cargo's profile, which decides on overflow checks and debug assertions.
    pub profile: String,
    /// The outer Cargo's settings, and those that name a generated package, through which Cargo builds
    /// the crate.
    pub cargo_arguments: Vec<String>,
    /// The root of the workspace that is being built. Paths in messages start there.
    pub workspace: PathBuf,
    /// Where Cargo is run, which decides the configuration that it reads.
    pub working_folder: PathBuf,
}

pub struct Package {
    /// Cargo's, which for a local package has its folder.
    pub id: String,
    pub name: String,
    pub version: String,
    /// What its library is called in Rust.
    pub crate_name: String,
    pub folder: PathBuf,
    /// Whether it comes from a path, so that its files can change while its version stays.
    pub is_local: bool,
    pub dependencies: Vec<Dependency>,
    /// Those that are on, sorted.
    pub features: Vec<String>,
    /// Whether the crate of kernels needs it by another way than through gpu-device.
    pub is_users: bool,
    /// Whether it is compiled for the target, and not only for macros and build scripts.
    pub is_linked: bool,
    /// Cargo's name for its registry or repository.
    pub source: Option<String>,
    /// Its edition, features and dependencies, as text that publishing does not change.
    pub summary: String,
}

pub struct Dependency {
    /// What the dependent's code calls it.
    pub name: String,
    /// Its index in [`RustCrate::packages`].
    pub package: usize,
}

/// The package of `#[kernel]`.
pub const GPU_DEVICE: &str = "gpu-device";

impl Package {
    /// Whether it is gpu-device or a part of that, which counts as a tool and not as a source.
    pub fn is_ours(&self) -> bool {
        self.name == GPU_DEVICE || self.name == "gpu-device-macros"
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }
}

impl RustCrate {
    pub fn own(&self) -> &Package {
        &self.packages[0]
    }

    /// What the host's copy must have, unless `cargo_features` has chosen the GPU's.
    pub fn required_in_host(&self) -> Option<CrateFeatures> {
        let own = self.own();
        self.follows_host.then(|| CrateFeatures {
            package: own.name.clone(),
            crate_name: own.crate_name.clone(),
            version: own.version.clone(),
            features: own.features.iter().filter(|name| *name != "default").cloned().collect(),
        })
    }
}
