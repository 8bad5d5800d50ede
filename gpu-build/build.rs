//! Fingerprints this crate's sources, and with the `llvm` feature finds an LLVM to link.
#![expect(clippy::disallowed_methods, reason = "`Env` is the library's door, not this script's")]

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The release that inkwell's bindings are for.
const LLVM_MAJOR: u32 = 22;

fn main() -> io::Result<()> {
    // The cache must never serve what another version of the code derived, and the version number
    // is not enough for git and path dependencies.
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=GPU_BUILD_FINGERPRINT={:016x}", hasher.finish());

    println!("cargo::rustc-env=GPU_BUILD_OWN_TRIPLE={}", env::var("TARGET").unwrap_or_default());
    println!("cargo::rustc-check-cfg=cfg(llvm_linked)");
    let outcome =
        if cfg!(feature = "llvm") { link_llvm()? } else { "the `llvm` feature: it is off".into() };
    println!("cargo::rustc-env=GPU_BUILD_LLVM_FOUND={}", outcome.replace('\n', " "));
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

fn output_of(program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Option<PathBuf> {
    let output =
        Command::new(program).args(args).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The library that was linked, or the places tried with tabs between them. Finding none is no
/// error here, since the feature may be on for another crate's sake.
fn link_llvm() -> io::Result<String> {
    println!("cargo::rerun-if-env-changed=GPU_BUILD_LLVM");
    let places = match env::var_os("GPU_BUILD_LLVM").filter(|path| !path.is_empty()) {
        Some(path) => vec![PathBuf::from(path)],
        None => {
            let sysroot =
                output_of(env::var_os("RUSTC").unwrap_or("rustc".into()), &["--print", "sysroot"]);
            let configured = [format!("llvm-config-{LLVM_MAJOR}"), "llvm-config".into()]
                .map(|tool| output_of(tool, &["--libdir"]));
            let usual = [
                format!("/usr/lib/llvm-{LLVM_MAJOR}/lib"),
                format!("/usr/lib/{}-linux-gnu", env::consts::ARCH),
                "/usr/lib64".into(),
                "/usr/lib".into(),
            ];
            sysroot
                .map(|root| root.join("lib"))
                .into_iter()
                .chain(configured.into_iter().flatten())
                .chain(usual.map(PathBuf::from))
                .collect()
        }
    };
    let mut tried = Vec::new();
    for place in places {
        let files: Vec<_> = place
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .chain([place.clone()])
            .collect();
        let name =
            |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let libraries: Vec<_> = files
            .iter()
            .filter(|path| name(path).starts_with("libLLVM.so.") && path.is_file())
            .collect();
        if let Some(library) = libraries
            .iter()
            .find(|path| name(path).starts_with(&format!("libLLVM.so.{LLVM_MAJOR}.")))
        {
            // Cargo lets build scripts load from search folders inside the target folder only.
            let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
            let _ = fs::remove_file(out_dir.join(name(library)));
            #[cfg(unix)]
            std::os::unix::fs::symlink(library.canonicalize()?, out_dir.join(name(library)))?;
            println!("cargo::rustc-link-search=native={}", out_dir.display());
            println!("cargo::rustc-link-lib=dylib:+verbatim={}", name(library));
            println!("cargo::rustc-cfg=llvm_linked");
            println!("cargo::rerun-if-changed={}", library.display());
            return Ok(format!("{} ({} bytes)", name(library), library.metadata()?.len()));
        }
        let found = libraries.first().map_or("no shared LLVM".into(), |other| {
            format!("{}, which is another release", name(other))
        });
        tried.push(format!("{}: {found}", place.display()));
    }
    Ok(tried.join("\t"))
}
