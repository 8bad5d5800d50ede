//! Writes the package through which Cargo builds a crate of kernels. It has no code of its own.

use std::path::{Path, PathBuf};

use model::error::Result;
use model::rust_crate::Package;
use services::env::Env;
use services::files;
use toml::{Table, Value};

use super::features::Unified;
use super::host::{Declared, Host};
use super::lock::Lock;
use super::manifest::{self, entries};
use super::profile;

pub(super) struct Wrapper<'a> {
    pub folder: &'a Path,
    pub wanted: &'a Declared,
    /// The crate's features in the code for a GPU.
    pub features: &'a [String],
    pub lock: Option<&'a Lock>,
    pub workspace: &'a Path,
    pub host: &'a Host,
    pub unified: &'a Unified,
}

impl Wrapper<'_> {
    pub fn manifest(&self) -> PathBuf {
        self.folder.join(manifest::FILE_NAME)
    }

    pub fn lock_file(&self) -> PathBuf {
        self.folder.join("Cargo.lock")
    }

    pub fn write(&self, table: &Table) -> Result<()> {
        match self.lock {
            Some(lock) => files::write(&self.lock_file(), lock.text.as_bytes())?,
            None => _ = std::fs::remove_file(self.lock_file()),
        }
        files::write(&self.folder.join("lib.rs"), b"")?;
        files::write(&self.manifest(), table.to_string().as_bytes())
    }

    /// Its feature `device` gives the crate the GPU's features, and `host` those that the host does.
    /// `packages` are those that Cargo has found so far.
    pub fn table(&self, packages: &[Package], env: &Env) -> Result<Table> {
        let Self { wanted, workspace, .. } = *self;
        let mut kernels = wanted.origin.clone();
        kernels.insert("package".into(), wanted.package.as_str().into());
        kernels.insert("default-features".into(), wanted.default_features.into());
        let mut dependencies = Table::new();
        for (index, package) in packages.iter().enumerate() {
            let features = self.unified.of(package);
            if features.is_empty() || !package.is_linked {
                continue;
            }
            let features = ("features".to_owned(), Value::from(features));
            if index == 0 {
                kernels.extend([features]);
            } else {
                let key = format!("{}-{}", package.name, package.version.replace(['.', '+'], "-"));
                dependencies
                    .insert(key, Table::from_iter(origin(package).chain([features])).into());
            }
        }
        dependencies.insert("kernels".into(), kernels.into());
        let forward =
            |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("kernels/{name}")));
        let device = forward(self.features);
        let in_host = forward(&wanted.features);
        let mut table = toml::toml! {
            [package]
            name = "gpu-build-rust-crate"
            edition = "2024"
            [lib]
            path = "lib.rs"
            [workspace]
            [features]
            device = device
            host = in_host
        };
        table.insert("dependencies".into(), dependencies.into());

        let root = manifest::read_in(workspace)?.unwrap_or_default();
        env.watch_file(&workspace.join(manifest::FILE_NAME));
        table.insert("profile".into(), profile::table(&root, workspace, packages).into());
        if let Some(lock) = self.lock {
            env.watch_file(&lock.path);
            table.extend([overrides(&root, workspace)]);
        }
        if let Some(folder) = self.host.package_folder(env) {
            patch_with_siblings(&mut table, folder, env);
        }
        Ok(table)
    }
}

/// The keys of a dependency on exactly this package, with none of its features.
fn origin(package: &Package) -> impl Iterator<Item = (String, Value)> {
    let mut keys = vec![("package", package.name.clone())];
    match package.source.as_deref().and_then(|source| source.split_once('+')) {
        None => keys.push(("path", package.folder.to_string_lossy().into_owned())),
        Some(("git", address)) => {
            let address = address.split('#').next().unwrap_or(address);
            let (url, choice) = address.split_once('?').unwrap_or((address, ""));
            keys.push(("git", url.to_owned()));
            keys.extend(choice.split_once('=').map(|(key, name)| (key, name.replace("%2F", "/"))));
        }
        Some((kind, url)) => {
            keys.push(("version", format!("={}", package.version)));
            let prefix = if kind == "registry" { String::new() } else { format!("{kind}+") };
            keys.push(("registry-index", format!("{prefix}{url}")));
        }
    }
    let keys = keys.into_iter().map(|(key, value)| (key.to_owned(), value.into()));
    keys.chain([("default-features".to_owned(), false.into())])
}

/// Copies the workspace's `[replace]` or `[patch]`, which count only in a root's manifest.
fn overrides(root: &Table, workspace: &Path) -> (String, Value) {
    let moved = |dependencies: Option<&Value>| {
        let all = entries(dependencies)
            .map(|(key, entry)| (key.clone(), manifest::dependency(entry, workspace).into()));
        Value::Table(all.collect())
    };
    if root.contains_key("replace") {
        return ("replace".into(), moved(root.get("replace")));
    }
    let sources =
        entries(root.get("patch")).map(|(source, all)| (source.clone(), moved(Some(all))));
    ("patch".into(), Value::Table(sources.collect()))
}

/// `cargo package --workspace` verifies a crate against the others that it has just packaged, through
/// a registry that only it can see. It has also unpacked them beside this one.
fn patch_with_siblings(table: &mut Table, folder: &Path, env: &Env) {
    let Some(lock) = Lock::read_in(&env.root) else { return };
    let mut patches = Table::new();
    for sibling in files::entries(folder).iter().map(std::fs::DirEntry::path) {
        let Ok(Some(manifest)) = manifest::read_in(&sibling) else { continue };
        let Some(name) = manifest::package_name(&manifest) else { continue };
        if lock.versions(name).iter().any(|version| sibling.ends_with(format!("{name}-{version}")))
        {
            patches.insert(name.to_owned(), Declared::new(name).in_folder(&sibling).origin.into());
        }
    }
    let sources = table.entry("patch").or_insert(Table::new().into());
    if let Value::Table(sources) = sources
        && let Value::Table(earlier) = sources.entry("crates-io").or_insert(Table::new().into())
    {
        earlier.extend(patches);
    }
}
