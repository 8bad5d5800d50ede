//! Whether Cargo is offline. It does not tell a build script, so its three ways to be so are read.

use std::fs;
use std::path::PathBuf;

use crate::env::Env;
use crate::outer_cargo::OuterCargo;

/// In Cargo's order: its command line, its variable, and then its configuration files.
pub fn is_offline(env: &Env) -> bool {
    let cargo = OuterCargo::find(env);
    let is_set = |setting: &&str| net_offline(setting) == Some(true);
    if cargo.has(&["--offline", "--frozen"]) || cargo.values(&["--config"]).iter().any(is_set) {
        return true;
    }
    if let Some(value) = env.var("CARGO_NET_OFFLINE") {
        return value == "true";
    }
    configuration_folders(env).iter().find_map(|folder| {
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        net_offline(&read("config").or_else(|| read("config.toml"))?)
    }) == Some(true)
}

/// The nearest first. A dependency's script runs in its own folder, so those above the output count too.
fn configuration_folders(env: &Env) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for start in env.cargo_out_dir.iter().chain([&env.root]) {
        folders.extend(start.ancestors().map(|folder| folder.join(".cargo")));
    }
    folders.extend(Env::from_cargo("CARGO_HOME").map(PathBuf::from));
    folders
}

/// The value of `net.offline`, as a dotted key or in its table. One key does not repay a TOML
/// parser, which every user would compile.
fn net_offline(configuration: &str) -> Option<bool> {
    let mut table = String::new();
    for line in configuration.trim_start_matches('\u{feff}').lines() {
        let line = line.split('#').next()?.replace([' ', '\t', '"', '\''], "");
        if let Some(name) = line.strip_prefix('[') {
            table = name.replace(']', ".");
        } else if let Some(value) = format!("{table}{line}").strip_prefix("net.offline=") {
            return value.parse().ok();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::net_offline;

    #[test]
    fn the_setting_is_found_in_its_table_alone() {
        assert_eq!(net_offline("[net]\r\nretry = 1\r\noffline = true # why\r\n"), Some(true));
        assert_eq!(net_offline("net.offline=false"), Some(false));
        assert_eq!(net_offline("[other]\noffline = true\n[net]\n# offline = true"), None);
    }
}
