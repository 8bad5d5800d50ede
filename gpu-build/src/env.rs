//! The one door to the environment and to Cargo: what is read here, Cargo is told to watch.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::jobs::lock;

pub(crate) struct Env {
    /// The working folder: the crate's root, in a build script.
    pub root: PathBuf,
    /// Cargo's `OUT_DIR`, in a build script.
    pub cargo_out_dir: Option<PathBuf>,
    variables: Mutex<BTreeSet<String>>,
    paths: Mutex<BTreeSet<PathBuf>>,
    folders: Mutex<BTreeSet<(PathBuf, Watch)>>,
}

/// How much a folder matters, against the cost of rerunning the script on edits to Rust files in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Watch {
    /// A scanned or `include` folder: a new file there changes the build.
    Always,
    /// The folder of a file that was read: a new file there could only shadow a header.
    UnlessRust,
}

impl Env {
    pub fn new() -> Result<Self> {
        let root = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        // Tests of a crate that has a build script see OUT_DIR too, but not HOST.
        let cargo_out_dir = Self::from_cargo("HOST").and(raw("OUT_DIR")).map(PathBuf::from);
        let (variables, paths, folders) = Default::default();
        Ok(Self { root, cargo_out_dir, variables, paths, folders })
    }

    /// A variable that Cargo itself sets for build scripts, and so tracks already.
    pub fn from_cargo(name: &str) -> Option<String> {
        raw(name).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn is_cross(&self) -> bool {
        Self::from_cargo("HOST") != Self::from_cargo("TARGET") && self.cargo_out_dir.is_some()
    }

    pub fn host_triple(&self) -> String {
        let from_cargo = self.cargo_out_dir.as_ref().and_then(|_| Self::from_cargo("HOST"));
        from_cargo.unwrap_or(env!("GPU_BUILD_OWN_TRIPLE").into())
    }

    pub fn target_triple(&self) -> String {
        Self::from_cargo("TARGET").filter(|_| self.is_cross()).unwrap_or_else(|| self.host_triple())
    }

    pub fn is_unoptimised(&self) -> bool {
        Self::from_cargo("OPT_LEVEL").as_deref() == Some("0") && self.cargo_out_dir.is_some()
    }

    /// An empty variable counts as unset.
    pub fn var_os(&self, name: &str) -> Option<OsString> {
        lock(&self.variables).insert(name.to_owned());
        raw(name)
    }

    pub fn var(&self, name: &str) -> Option<String> {
        let value = self.var_os(name)?.to_string_lossy().trim().to_owned();
        Some(value).filter(|value| !value.is_empty())
    }

    pub fn path_list(&self, name: &str) -> Vec<PathBuf> {
        self.var_os(name).map_or_else(Vec::new, |list| std::env::split_paths(&list).collect())
    }

    /// Every executable of this name on `PATH`, in order.
    pub fn programs(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.path_list("PATH").into_iter().map(|dir| executable(&dir, name));
        paths.filter(|path| path.is_file()).collect()
    }

    /// `gpu-build` in the user's cache folder. `HOME` is not watched: what is found there is.
    pub fn user_cache(&self) -> Option<PathBuf> {
        self.var_os("XDG_CACHE_HOME");
        Some(dirs::cache_dir()?.join("gpu-build"))
    }

    /// The path without `.` parts, and relative to the root if it is inside it. Compilers, keys
    /// and messages all use this form, so that none depends on where the checkout is.
    pub fn shorten(&self, path: &Path) -> PathBuf {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        let short: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        if short.as_os_str().is_empty() { PathBuf::from(".") } else { short }
    }

    pub fn watch_file(&self, path: &Path) {
        let mut paths = lock(&self.paths);
        if !paths.contains(path) {
            paths.insert(path.to_owned());
        }
    }

    pub fn watch_folder(&self, path: &Path, watch: Watch) {
        lock(&self.folders).insert((path.to_owned(), watch));
    }

    /// Cargo prints a failed script's directives above its error, which hundreds of headers would bury.
    pub fn forget_system_files(&self) {
        lock(&self.paths).retain(|path| path.is_relative());
    }

    /// Prints the directives, in a build script.
    pub fn tell_cargo(&self) {
        let Some(out_dir) = &self.cargo_out_dir else { return };
        let out_dir = out_dir.canonicalize().unwrap_or_else(|_| out_dir.clone());
        let mut paths = lock(&self.paths).clone();
        for (folder, watch) in lock(&self.folders).iter() {
            folders_to_watch(folder, *watch, &out_dir, &mut paths);
        }
        for path in paths {
            // Watching a missing file, or one that the script writes, reruns it on every build.
            if path.canonicalize().is_ok_and(|real| !real.starts_with(&out_dir)) {
                // A line break in a name would start a directive of its own.
                let printable =
                    |path: &&Path| path.to_str().is_some_and(|text| !text.contains(['\n', '\r']));
                if let Some(path) = path.ancestors().find(printable) {
                    println!("cargo:rerun-if-changed={}", self.shorten(path).display());
                }
            }
        }
        for name in lock(&self.variables).iter() {
            println!("cargo:rerun-if-env-changed={name}");
        }
    }

    /// Any other instruction, in a build script.
    pub fn directive(&self, kind: &str, value: &str) {
        // A line break would start a directive of its own.
        if self.cargo_out_dir.is_some() && !value.contains(['\n', '\r']) {
            println!("cargo:{kind}={value}");
        }
    }

    pub fn warn(&self, message: &str) {
        if self.cargo_out_dir.is_none() {
            return eprintln!("warning: {message}");
        }
        for line in message.split(['\n', '\r']).filter(|line| !line.is_empty()) {
            println!("cargo:warning={line}");
        }
    }
}

/// Cargo watches a folder with all that is below it, so one that holds the build's own output is
/// replaced by its other subfolders.
fn folders_to_watch(folder: &Path, watch: Watch, out_dir: &Path, paths: &mut BTreeSet<PathBuf>) {
    let Ok(real) = folder.canonicalize() else { return };
    if !out_dir.starts_with(&real) {
        let is_rust =
            |entry: walkdir::DirEntry| entry.path().extension().is_some_and(|e| e == "rs");
        if watch == Watch::Always || !WalkDir::new(folder).into_iter().flatten().any(is_rust) {
            paths.insert(folder.to_owned());
        }
    } else if watch == Watch::Always {
        let children = WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten();
        for child in children.filter(|child| child.file_type().is_dir() && !is_passed_over(child)) {
            folders_to_watch(child.path(), Watch::UnlessRust, out_dir, paths);
        }
    }
}

/// Hidden files and folders, and build output, which Cargo marks with a tag file.
pub(crate) fn is_passed_over(entry: &walkdir::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
}

pub(crate) fn executable(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
}

#[expect(clippy::disallowed_methods, reason = "this is the door")]
fn raw(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
