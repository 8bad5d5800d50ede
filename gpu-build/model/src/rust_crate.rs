//! A crate of kernels with its dependencies, as Cargo has resolved them.

use std::path::{Path, PathBuf};

/// What `rust_crate` and `cargo_features` ask for.
pub struct CrateRequest<'a> {
    pub path: &'a Path,
    /// `None` leaves the choice to the host's manifest.
    pub features: Option<Vec<String>>,
    /// A folder of the build's own, for the generated package.
    pub folder: PathBuf,
}

pub struct RustCrate {
    /// The crate itself is first, and each package comes before those that it depends on.
    pub packages: Vec<Package>,
    /// Those of the packages that the host depends on, by the names that its code has for them.
    pub in_host: Vec<Dependency>,
    /// The crate's features in the code for a GPU.
    pub features: Vec<String>,
    /// Its features in the host's program.
    pub host_features: Vec<String>,
    /// Whether it has its default features too, in both.
    pub has_default_features: bool,
    /// The manifest of a generated package that depends on it, through which Cargo builds it.
    pub manifest: PathBuf,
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
pub const GPU_KERNEL: &str = "gpu-kernel";

impl Package {
    /// Whether it is gpu-kernel or a part of that, which counts as a tool and not as a source.
    pub fn is_ours(&self) -> bool {
        self.name == GPU_KERNEL || self.name == "gpu-kernel-macros"
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }
}

impl RustCrate {
    pub fn own(&self) -> &Package {
        &self.packages[0]
    }
}
