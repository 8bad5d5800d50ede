//! Writes the package through which Cargo builds a crate of kernels. It has no code of its own.

use std::path::{Path, PathBuf};

use model::error::Result;
use services::env::Env;
use services::files;
use toml::{Table, Value};

use super::host::{Declared, Host};
use super::lock::Lock;
use super::manifest::{self, entries};

/// Its feature `device` gives the crate these features, and `host` those that the host does.
/// The result is its manifest.
pub(super) fn write(
    folder: &Path,
    wanted: &Declared,
    features: &[String],
    lock: Option<&Lock>,
    host: &Host,
    env: &Env,
) -> Result<PathBuf> {
    let mut dependency = wanted.origin.clone();
    dependency.insert("package".into(), wanted.package.as_str().into());
    dependency.insert("default-features".into(), wanted.default_features.into());
    let forward =
        |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("kernels/{name}")));
    let device = forward(features);
    let in_host = forward(&wanted.features);
    let mut table = toml::toml! {
        [package]
        name = "gpu-build-rust-crate"
        edition = "2024"
        [lib]
        path = "lib.rs"
        [workspace]
        [dependencies]
        kernels = dependency
        [features]
        device = device
        host = in_host
    };
    if let Some(lock) = lock {
        env.watch_file(&lock.path);
        files::write(&folder.join("Cargo.lock"), lock.text.as_bytes())?;
        table.extend(overrides(lock.folder(), env)?);
    }
    if let Some(folder) = host.package_folder(env) {
        patch_with_siblings(&mut table, folder, env);
    }
    let path = folder.join(manifest::FILE_NAME);
    files::write(&folder.join("lib.rs"), b"")?;
    files::write(&path, table.to_string().as_bytes())?;
    Ok(path)
}

/// The workspace's `[patch]` and `[replace]`, which count only in a root's manifest.
fn overrides(workspace: &Path, env: &Env) -> Result<Table> {
    let root = manifest::read_in(workspace)?.unwrap_or_default();
    env.watch_file(&workspace.join(manifest::FILE_NAME));
    let moved = |dependencies: Option<&Value>| {
        let all = entries(dependencies)
            .map(|(key, entry)| (key.clone(), manifest::dependency(entry, workspace).into()));
        Value::Table(all.collect())
    };
    let mut overrides = Table::new();
    if root.contains_key("replace") {
        overrides.insert("replace".into(), moved(root.get("replace")));
    } else {
        let sources =
            entries(root.get("patch")).map(|(source, all)| (source.clone(), moved(Some(all))));
        overrides.insert("patch".into(), Value::Table(sources.collect()));
    }
    Ok(overrides)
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
