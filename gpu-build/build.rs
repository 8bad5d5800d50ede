//! Fingerprints this crate's sources, and says whether the code that uses LLVM is compiled.
#![expect(clippy::disallowed_methods, reason = "`Env` is the library's door, not this script's")]

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The cache must never serve what another version of the code derived, and the version number
    // is not enough for git and path dependencies.
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=GPU_BUILD_FINGERPRINT={:016x}", hasher.finish());

    println!("cargo::rustc-env=GPU_BUILD_OWN_TRIPLE={}", env::var("TARGET").unwrap_or_default());

    // Microsoft's linker wants every function that inkwell names, even in code that is never
    // called, and only those that are called have forwarders.
    println!("cargo::rustc-check-cfg=cfg(with_llvm)");
    if cfg!(feature = "llvm") && env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cfg=with_llvm");
    }
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        hasher.write(&fs::read(path)?);
        return Ok(());
    }
    let mut children =
        fs::read_dir(path)?.map(|e| Ok(e?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_tree(child, hasher))
}
