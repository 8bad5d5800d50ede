//! Gives the generated package the workspace's profiles, as far as they change what code means.

use std::path::Path;

use model::rust_crate::Package;
use services::env::Env;
use toml::{Table, Value};

use super::super::cargo::CHECKS;
use super::manifest::entries;

/// The `[profile]` table for the generated package, from that of the workspace's manifest.
pub(super) fn table(root: &Table, workspace: &Path, packages: &[Package]) -> Table {
    let mut profiles = Table::new();
    for (name, given) in entries(root.get("profile")) {
        let mut profile = checks(given);
        profile.extend(given.get("inherits").map(|base| ("inherits".to_owned(), base.clone())));
        let mut overrides = Table::new();
        for package in packages {
            // Here no package is a member, so `*` would stand for more than it does in the workspace.
            let is_member = package.is_local && package.folder.starts_with(workspace);
            let is_named = |spec: &str| match spec.split_once(['@', ':']) {
                Some((name, version)) => {
                    name == package.name && package.version.starts_with(version)
                }
                None => spec == package.name,
            };
            let of_all = given.get("package").and_then(|all| all.get("*")).filter(|_| !is_member);
            let mut own = of_all.map(checks).unwrap_or_default();
            for (_, settings) in entries(given.get("package")).filter(|(spec, _)| is_named(spec)) {
                own.extend(checks(settings));
            }
            if !own.is_empty() {
                overrides.insert(package.name.clone(), own.into());
            }
        }
        profile.insert("package".into(), overrides.into());
        profiles.insert(name.clone(), profile.into());
    }
    profiles
}

fn checks(settings: &Value) -> Table {
    CHECKS.iter().filter_map(|key| Some((key.to_string(), settings.get(key)?.clone()))).collect()
}

/// Cargo does not run a script again for these, since they do not concern the script itself.
pub(super) fn watch_variables(profile: &str, env: &Env) {
    for name in [profile, "dev", "release"] {
        for check in CHECKS {
            let variable = format!("CARGO_PROFILE_{name}_{check}");
            env.watch_variable(&variable.to_uppercase().replace('-', "_"));
        }
    }
}
