//! Finds the sources of a published package.
//!
//! As dependencies, these three would put some 600 packages into the lock file. `cargo info` unpacks
//! one package alone.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

/// Gives the folder of one of mistral.rs's packages.
pub fn folder(name: &str) -> Result<PathBuf, Box<dyn Error>> {
    folder_of_version(name, "0.8.1")
}

pub fn folder_of_version(name: &str, version: &str) -> Result<PathBuf, Box<dyn Error>> {
    if let Some(folder) = unpacked(name, version) {
        return Ok(folder);
    }
    let mut info = Command::new(std::env::var("CARGO")?);
    let output = info.args(["info", &format!("{name}@{version}")]).current_dir("/").output()?;
    Ok(unpacked(name, version)
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?)
}

fn unpacked(name: &str, version: &str) -> Option<PathBuf> {
    let registries = PathBuf::from(std::env::var_os("CARGO_HOME")?).join("registry/src");
    let registries = registries.read_dir().ok()?.flatten();
    let mut folders = registries.map(|registry| registry.path().join(format!("{name}-{version}")));
    folders.find(|folder| folder.join(".cargo-ok").exists())
}
