//! The one door to the environment and to Cargo. What is read here, Cargo is told to watch.

mod choices;
mod places;
mod watch;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use model::error::{self, Result};
use model::inputs::Inputs;
use model::paths;

use crate::lock;
use watch::Watched;

pub use choices::Choice;
pub use watch::is_passed_over;

#[derive(Default)]
pub struct Env {
    /// The working folder, which in a build script is the crate's root.
    pub root: PathBuf,
    /// Cargo's `OUT_DIR`, in a build script.
    pub cargo_out_dir: Option<PathBuf>,
    variables: Mutex<BTreeSet<String>>,
    watched: Mutex<Watched>,
    warnings: Mutex<Vec<String>>,
    choices: Mutex<Vec<Choice>>,
}

impl Env {
    pub fn new() -> Result<Self> {
        let root = std::env::current_dir().map_err(error::io("read", Path::new(".")))?;
        // Tests of a crate that has a build script see OUT_DIR too, but not HOST.
        let out_dir = Self::unwatched("HOST").and(Self::unwatched("OUT_DIR"));
        Ok(Self { root, cargo_out_dir: out_dir.map(PathBuf::from), ..Self::default() })
    }

    pub fn is_build_script(&self) -> bool {
        self.cargo_out_dir.is_some()
    }

    /// A variable that Cargo itself sets for build scripts, and so tracks already.
    pub fn from_cargo(name: &str) -> Option<String> {
        Self::unwatched(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// A variable that changes how a result is made, and never the result. So Cargo need not watch it.
    #[expect(clippy::disallowed_methods, reason = "this is the door")]
    pub fn unwatched(name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty())
    }

    /// The names of the variables that are set, for choosing which a child inherits.
    #[allow(clippy::disallowed_methods, reason = "this is the door")]
    pub fn names() -> Vec<OsString> {
        std::env::vars_os().map(|(name, _)| name).collect()
    }

    pub fn is_cross(&self) -> bool {
        self.is_build_script() && Self::from_cargo("HOST") != Self::from_cargo("TARGET")
    }

    /// The machine that builds.
    pub fn host_triple(&self) -> String {
        let from_cargo = Self::from_cargo("HOST").filter(|_| self.is_build_script());
        from_cargo.unwrap_or(env!("GPU_BUILD_OWN_TRIPLE").into())
    }

    /// The machine that the program will run on.
    pub fn target_triple(&self) -> String {
        Self::from_cargo("TARGET").filter(|_| self.is_cross()).unwrap_or_else(|| self.host_triple())
    }

    /// Whether plain `char` has no sign where the program will run.
    pub fn is_char_unsigned(&self) -> bool {
        has_unsigned_char(&self.target_triple())
    }

    /// `signed` or `unsigned`, in a cross build for a machine whose `char` is not as this one's.
    pub fn other_char_sign(&self) -> Option<&'static str> {
        let sign = if self.is_char_unsigned() { "unsigned" } else { "signed" };
        (self.is_char_unsigned() != has_unsigned_char(&self.host_triple())).then_some(sign)
    }

    pub fn is_unoptimised(&self) -> bool {
        self.is_build_script() && Self::from_cargo("OPT_LEVEL").as_deref() == Some("0")
    }

    /// An empty variable counts as unset.
    pub fn var_os(&self, name: &str) -> Option<OsString> {
        self.watch_variable(name);
        Self::unwatched(name)
    }

    /// Reads a variable, without the white space around its value.
    pub fn var(&self, name: &str) -> Option<String> {
        let value = self.var_os(name)?.to_string_lossy().trim().to_owned();
        Some(value).filter(|value| !value.is_empty())
    }

    /// Reads these variables, for a cache key.
    pub fn values_of(&self, names: &[&str]) -> Vec<Option<OsString>> {
        names.iter().map(|name| self.var_os(name)).collect()
    }

    pub fn path_list(&self, name: &str) -> Vec<PathBuf> {
        self.var_os(name).map_or_else(Vec::new, |list| std::env::split_paths(&list).collect())
    }

    /// The folders of `PATH`. Cargo is not told: the variable often differs between an editor and a
    /// terminal, and each would then compile the crate again. The programs that are found are watched.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        Self::unwatched("PATH").map_or_else(Vec::new, |list| std::env::split_paths(&list).collect())
    }

    /// Every executable of this name on `PATH`, in order.
    pub fn programs(&self, name: &str) -> Vec<PathBuf> {
        let folders = self.program_folders();
        folders
            .iter()
            .map(|folder| executable(folder, name))
            .filter(|path| path.is_file())
            .collect()
    }

    /// The executable that a shell would run for this name.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        self.programs(name).into_iter().next()
    }

    /// `gpu-build` in the user's cache folder. `HOME` is not watched, because the files that are
    /// found there are.
    pub fn user_cache(&self) -> Option<PathBuf> {
        self.watch_variable("XDG_CACHE_HOME");
        Some(dirs::cache_dir()?.join("gpu-build"))
    }

    /// The path as [`paths::shorten`] gives it.
    pub fn shorten(&self, path: &Path) -> PathBuf {
        paths::shorten(path, &self.root)
    }

    /// For a variable that another crate or program reads.
    pub fn watch_variable(&self, name: &str) {
        lock(&self.variables).insert(name.to_owned());
    }

    pub fn watch_file(&self, path: &Path) {
        lock(&self.watched).files.insert(path.to_owned());
    }

    /// Watches a folder and all that is below it.
    pub fn watch_folder(&self, path: &Path) {
        lock(&self.watched).folders.insert(path.to_owned());
    }

    /// Watches a path at which a new file would change the build.
    pub fn watch_absent(&self, path: &Path) {
        lock(&self.watched).absent.insert(path.to_owned());
    }

    pub fn watch_inputs(&self, inputs: &Inputs) {
        inputs.files().for_each(|file| self.watch_file(file));
        inputs.searched.iter().for_each(|folder| self.watch_folder(folder));
        inputs.absent.iter().for_each(|path| self.watch_absent(path));
        inputs.variables.iter().for_each(|name| self.watch_variable(name));
    }

    /// Cargo prints a failed script's directives above its error, which hundreds of headers would bury.
    pub fn forget_system_files(&self) {
        lock(&self.watched).files.retain(|path| path.is_relative());
    }

    /// Prints the directives for all that was watched, in a build script.
    pub fn tell_cargo(&self) {
        let Some(out_dir) = &self.cargo_out_dir else { return };
        for path in lock(&self.watched).paths(&self.root, out_dir) {
            println!("cargo:rerun-if-changed={}", path.display());
        }
        for name in lock(&self.variables).iter() {
            self.directive("rerun-if-env-changed", name);
        }
    }

    /// Any other instruction, in a build script.
    pub fn directive(&self, kind: &str, value: &str) {
        // A line break would start a directive of its own.
        if self.is_build_script() && !value.contains(['\n', '\r']) {
            println!("cargo:{kind}={value}");
        }
    }

    /// Shows a warning, unless the same one has been shown.
    pub fn warn(&self, message: &str) {
        let message = &self.with_open_places(message);
        let mut warnings = lock(&self.warnings);
        if !warnings.iter().any(|shown| shown == message) {
            self.announce(message);
            warnings.push(message.to_owned());
        }
    }

    /// The warnings that were shown.
    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).clone()
    }

    /// Shows a message that is not kept as a warning. Cargo has no other kind that it shows.
    pub fn announce(&self, message: &str) {
        if !self.is_build_script() {
            return eprintln!("warning: {message}");
        }
        for line in message.split(['\n', '\r']).filter(|line| !line.is_empty()) {
            println!("cargo:warning={line}");
        }
    }
}

/// The path of a program in a folder, with `.exe` on Windows.
pub fn executable(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
}

/// This holds for the machines that GPUs are in.
fn has_unsigned_char(triple: &str) -> bool {
    triple.contains("linux") && !triple.starts_with("x86_64")
}
