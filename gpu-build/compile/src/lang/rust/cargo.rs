//! Starts the Cargo and the rustc that are running this build.

use std::path::Path;
use std::process::Command;

use services::env::Env;

/// The options of rustc's that change what code means, by their names in a profile too.
pub(super) const CHECKS: [&str; 2] = ["debug-assertions", "overflow-checks"];

/// Cargo gave these to the build script. The crate's macros and scripts would take them for their own.
const OWN_PREFIXES: [&str; 5] =
    ["CARGO_FEATURE_", "CARGO_CFG_", "CARGO_MANIFEST_", "DEP_", "OUT_DIR"];

/// `folder` decides which of Cargo's configuration files count.
pub(super) fn cargo(subcommand: &str, folder: &Path, settings: &[String]) -> Command {
    let mut command = Command::new(Env::unwatched("CARGO").unwrap_or("cargo".into()));
    command.current_dir(folder).args([subcommand, "--quiet", "--color=never"]).args(settings);
    for name in Env::names() {
        if OWN_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    // Clippy and coverage tools are wrappers, and change the code. An empty one also overrides the
    // configuration's.
    command.env("RUSTC_WORKSPACE_WRAPPER", "").env("RUSTC_WRAPPER", "");
    command
}

/// In a folder with a `rust-toolchain.toml`, that is the one that Cargo runs.
pub(super) fn rustc(folder: &Path) -> Command {
    let mut command = Command::new(Env::unwatched("RUSTC").unwrap_or("rustc".into()));
    command.current_dir(folder);
    command
}
