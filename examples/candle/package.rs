//! Finds the sources of a package in the lock file.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn folder(name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let output = Command::new(std::env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--locked"])
        .output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr))?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == name)
        .and_then(|package| package["manifest_path"].as_str());
    Ok(manifest
        .and_then(|path| Path::new(path).parent())
        .ok_or(format!("{name} is not in the lock file"))?
        .to_owned())
}
