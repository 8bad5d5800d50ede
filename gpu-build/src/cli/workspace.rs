//! Finds what the builds of a Cargo workspace have left in its target folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use jzon::JsonValue;
use model::error::{self, Result};
use services::env::Env;
use services::{files, process};

/// Below the target folder: with and without `--target`, in Cargo's present layout and in its next.
const SCRIPT_FOLDERS: [&str; 4] =
    ["*/build/{}-*", "*/*/build/{}-*", "*/build/{}/*", "*/*/build/{}/*"];

pub(super) struct Workspace {
    pub root: PathBuf,
    pub packages: Vec<Package>,
}

pub(super) struct Package {
    pub folder: PathBuf,
    /// The folder `gpu-build` in each of its `OUT_DIR`s, the latest first.
    pub outputs: Vec<PathBuf>,
}

impl Workspace {
    /// The one that this folder is in.
    pub fn around(folder: &Path) -> Result<Self> {
        let mut cargo = Command::new(Env::unwatched("CARGO").unwrap_or("cargo".into()));
        cargo
            .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
            .current_dir(folder);
        folder.metadata().map_err(error::io("read", folder))?;
        let finished = process::run(&mut cargo)?;
        let Ok(metadata) = jzon::parse(&String::from_utf8_lossy(&finished.stdout)) else {
            let problem = format!("Cargo finds no workspace there:\n{}", finished.stderr.trim());
            return Err(error::in_source(folder, problem));
        };
        let path = |json: &JsonValue| json.as_str().map(PathBuf::from);
        let target = path(&metadata["build_directory"])
            .or(path(&metadata["target_directory"]))
            .unwrap_or_default();
        let package = |json: &JsonValue| Package {
            folder: path(&json["manifest_path"]).unwrap_or_default().with_file_name(""),
            outputs: outputs(&target, &json["name"].to_string()),
        };
        let root = path(&metadata["workspace_root"]).unwrap_or_default();
        Ok(Self { root, packages: metadata["packages"].members().map(package).collect() })
    }
}

fn outputs(target: &Path, package: &str) -> Vec<PathBuf> {
    let mut outputs = Vec::new();
    for pattern in SCRIPT_FOLDERS {
        let mut found = files::matches(target, &pattern.replace("{}", package));
        // What follows the name is a hash, and not the rest of another package's name.
        found.retain(|folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            name.rsplit_once('-').is_none_or(|(name, _)| name == package)
        });
        outputs.extend(found.iter().map(|folder| folder.join("out/gpu-build")));
    }
    outputs.retain(|folder| folder.is_dir());
    // Each run of a build makes and removes a folder there.
    let last_run = |output: &Path| output.metadata().ok()?.modified().ok();
    outputs.sort_by_cached_key(|folder| std::cmp::Reverse(last_run(folder)));
    outputs
}
