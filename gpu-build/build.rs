//! Fingerprints the sources of this crate and its parts.
//!
//! The cache must never serve what another version of the code derived, and the version number is
//! not enough for git and path dependencies. In a published package the parts' folders are absent,
//! and there the number does identify them, since each release depends on exactly its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hasher.write(env!("CARGO_PKG_VERSION").as_bytes());
    let mut folders = vec![Path::new("src").to_owned()];
    for part in children(Path::new("."))? {
        if part.join("Cargo.toml").is_file() {
            folders.push(part.join("src"));
        }
    }
    for folder in folders {
        hash_tree(&folder, &mut hasher)?;
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    println!("cargo::rustc-env=GPU_BUILD_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        hasher.write(&fs::read(path)?);
        return Ok(());
    }
    for child in children(path)? {
        hash_tree(&child, hasher)?;
    }
    Ok(())
}

/// In the order of their names.
fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(folder)? {
        children.push(entry?.path());
    }
    children.sort();
    Ok(children)
}
