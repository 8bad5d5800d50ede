//! Finds a crate of kernels, and has Cargo resolve its dependencies.
//!
//! Cargo would write a lock file beside a crate that it was run on, and would not know the host's. So
//! a package is generated that depends on the crate, and it gets a copy of the host's lock file.

mod features;
mod host;
mod lock;
mod manifest;
mod outer;
mod packages;
mod profile;
mod wrapper;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use features::Unified;
use host::{Declared, Host};
use jzon::JsonValue;
use lock::Lock;
use model::error::{self, Error, Result};
use model::plan::Source;
use model::rust_crate::{CrateRequest, Dependency, GPU_DEVICE, Package, RustCrate};
use outer::Outer;
use services::env::Env;
use services::{files, process};
use wrapper::Wrapper;

use super::cargo;

pub fn open(request: &CrateRequest, env: &Env) -> Result<Source> {
    let host = Host::read(env)?;
    let outer = Outer::find(env);
    let host_lock = Lock::of_host(&host, &outer, env);
    let wanted = locate(request.path, &host, host_lock.as_ref(), env)?;
    // A crate that the host does not depend on may have a lock file of its own.
    let own_lock = || Lock::listing(&wanted.package, wanted.folder()?.ancestors());
    let lock = match host_lock {
        Some(lock) if lock.lists(&wanted.package) => Some(lock),
        other => own_lock().or(other),
    };
    let workspace = lock.as_ref().map_or(&env.root, |lock| &lock.workspace).clone();
    let follows_host = request.features.is_none();
    let features = request.features.clone().unwrap_or_else(|| wanted.features.clone());
    let unified = if follows_host { Unified::ask(&outer, &host, env) } else { Unified::default() };
    let wrapper = Wrapper {
        folder: &request.folder,
        wanted: &wanted,
        features: &features,
        lock: lock.as_ref(),
        workspace: &workspace,
        host: &host,
        unified: &unified,
    };
    let working_folder = working_folder(&workspace, &outer, &host, env);
    watch_configuration(&working_folder, &workspace, env);
    let mut cargo_arguments = outer.settings(env);
    let own_lock_file = toml::Value::from(&*wrapper.lock_file().to_string_lossy());
    cargo_arguments.push(format!("--config=resolver.lockfile-path={own_lock_file}"));
    cargo_arguments.push(format!("--manifest-path={}", wrapper.manifest().display()));

    // A feature may bring in further packages, which have features in the host too.
    let is_pinned = lock.as_ref().is_some_and(|lock| lock.lists(&wanted.package));
    let mut packages = Vec::new();
    let mut written = toml::Table::new();
    loop {
        let table = wrapper.table(&packages, env)?;
        let is_resolved = table.get("dependencies") == written.get("dependencies");
        wrapper.write(&table)?;
        if is_resolved {
            break;
        }
        written = table;
        let metadata = metadata(&cargo_arguments, &working_folder, is_pinned, request, env)?;
        packages = packages::read(&metadata).map_err(|problem| refuse(request.path, problem))?;
    }
    for package in packages.iter().filter(|package| package.is_local) {
        env.watch_file(&package.manifest());
    }

    let own = &packages[0];
    if !packages.iter().any(|package| package.name == GPU_DEVICE) {
        let problem =
            format!("`{}` has no kernels, since it does not depend on {GPU_DEVICE}", own.name);
        return Err(refuse(request.path, problem));
    }
    let path = env.shorten(&own.manifest());
    let profile = if request.is_export { "release".into() } else { outer.profile(env) };
    profile::watch_variables(&profile, env);
    let rust_crate = RustCrate {
        in_host: in_host(&packages, &host, lock.as_ref(), env),
        packages,
        features,
        has_default_features: wanted.default_features,
        follows_host,
        profile,
        cargo_arguments,
        workspace,
        working_folder,
    };
    let content = files::read(&path)?.into();
    Ok(Source { rust_crate: Some(Arc::new(rust_crate)), ..Source::new(path, content) })
}

fn refuse(path: &Path, problem: impl Into<String>) -> Error {
    error::setting(format!("rust_crate({path:?})"), problem)
}

/// A configuration file may set a profile or replace a source.
fn watch_configuration(working_folder: &Path, workspace: &Path, env: &Env) {
    for path in outer::configuration_files(working_folder) {
        if path.is_file() {
            env.watch_file(&path);
        } else if path.starts_with(workspace) {
            env.watch_absent(&env.shorten(&path));
        }
    }
}

/// Cargo reads its configuration from where it was started. `cargo package` checks a copy in the target
/// folder, which may be outside the workspace that it was started in.
fn working_folder(workspace: &Path, outer: &Outer, host: &Host, env: &Env) -> PathBuf {
    let is_in_original = |folder: &Path| {
        let name = host.name.as_ref().filter(|_| host.package_folder(env).is_some());
        name.is_some_and(|name| Lock::listing(name, folder.ancestors()).is_some())
    };
    let started = &outer.folder;
    let is_outers =
        outer.cargo.is_known() || started.starts_with(workspace) || is_in_original(started);
    if is_outers { started.clone() } else { workspace.to_owned() }
}

/// The crate as a dependency, with the features that the host gives it.
fn locate(path: &Path, host: &Host, lock: Option<&Lock>, env: &Env) -> Result<Declared> {
    let is_manifest = path.ends_with(manifest::FILE_NAME);
    let given = if is_manifest { path.parent().unwrap_or(path) } else { path };
    let folder = manifest::absolute(&env.root, given);
    let Some(table) = manifest::read_in(&folder)? else {
        return host.replacement_for(given, lock, env)?.ok_or_else(|| {
            let cure = match host.is_published {
                true => "A published crate must have its kernels' crate among its dependencies",
                false => "Give the folder of the kernels' crate, from that of this one",
            };
            refuse(path, format!("{} has no Cargo.toml. {cure}", folder.display()))
        });
    };
    let Some(package) = manifest::package_name(&table) else {
        return Err(refuse(path, "it is a workspace. Give the folder of one of its crates"));
    };
    // The command may be run in the kernels' own folder.
    if Some(package) == host.name.as_deref() && env.is_build_script() {
        let problem = "it is this crate, whose build would start itself again. Move the kernels \
                       into a crate of their own";
        return Err(refuse(path, problem));
    }
    let declared = host.dependencies.iter().find(|declared| declared.package == package);
    Ok(declared.cloned().unwrap_or_else(|| Declared::new(package)).in_folder(&folder))
}

/// It downloads only what a lock file pins, and only if that is not here yet.
fn metadata(
    arguments: &[String],
    working_folder: &Path,
    is_pinned: bool,
    request: &CrateRequest,
    env: &Env,
) -> Result<JsonValue> {
    let run = |network: &[&str]| {
        let mut command = cargo::cargo("metadata", working_folder, arguments);
        command.args(["--format-version=1", "--all-features"]).args(network);
        for triple in [env.host_triple(), env.target_triple()] {
            command.arg(format!("--filter-platform={triple}"));
        }
        process::run(&mut command)
    };
    let mut finished = run(&["--offline"])?;
    if !finished.status.success() && is_pinned && !services::git::offline::is_offline(env) {
        finished = run(&[])?;
    }
    if !finished.status.success() {
        let mut problem = format!("Cargo cannot resolve it:\n{}", finished.stderr.trim());
        if !is_pinned {
            problem +=
                "\nhelp: add it to this crate's dependencies, so that Cargo.lock has what it needs";
        }
        return Err(refuse(request.path, problem));
    }
    jzon::parse(&String::from_utf8_lossy(&finished.stdout))
        .map_err(|cause| refuse(request.path, format!("Cargo's answer is not JSON: {cause}")))
}

/// Code that is generated outside a build script has no manifest to go by, so it assumes the crate's own name.
fn in_host(packages: &[Package], host: &Host, lock: Option<&Lock>, env: &Env) -> Vec<Dependency> {
    let mut found = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        let has_other_version = || {
            let versions = lock
                .zip(host.name.as_ref())
                .map(|(lock, host)| lock.versions_for(host, &package.name));
            versions.is_some_and(|versions| !versions.is_empty() && versions != [&*package.version])
        };
        let declared = host.dependencies.iter().find(|declared| declared.package == package.name);
        let name = match declared {
            Some(declared) if index == 0 || !has_other_version() => declared.name_in_code(package),
            None if index == 0 && !env.is_build_script() => package.crate_name.clone(),
            _ => continue,
        };
        found.push(Dependency { name, package: index });
    }
    found
}
