//! The features that the host's program gives the crate of kernels and its dependencies.
//!
//! Cargo unifies the features that any package in a build asks for, and tells a script none of those
//! of its dependencies. So it is asked about the same selection of packages again.

use std::collections::{BTreeMap, BTreeSet};

use model::rust_crate::Package;
use services::env::Env;
use services::process;

use super::super::cargo;
use super::host::Host;
use super::outer::Outer;

/// The options that choose packages and features, each with its other spellings.
const WITH_VALUES: [&[&str]; 4] =
    [&["--package", "-p"], &["--features", "-F"], &["--exclude"], &["--manifest-path"]];
const SWITCHES: [&str; 4] = ["--workspace", "--all", "--all-features", "--no-default-features"];
/// With one of these, the dependencies of tests are part of the build.
const WITH_TESTS: [&str; 10] = [
    "test",
    "t",
    "bench",
    "--all-targets",
    "--tests",
    "--test",
    "--examples",
    "--example",
    "--benches",
    "--bench",
];

/// By a package's name and version.
#[derive(Default)]
pub(super) struct Unified(BTreeMap<String, BTreeSet<String>>);

impl Unified {
    /// It is empty if Cargo's selection cannot be repeated. The generated code then makes the host's
    /// compile fail, should the crate of kernels have other features there.
    pub fn ask(outer: &Outer, host: &Host, env: &Env) -> Self {
        let Some(name) = host.name.as_ref().filter(|_| env.is_build_script()) else {
            return Self::default();
        };
        let mut command = cargo::cargo("tree", &outer.folder, &outer.settings(env));
        command.args(["--frozen", "--prefix=none", "--format={p}|{f}", "--target"]);
        command.arg(env.target_triple());
        let kinds = if outer.cargo.has(&WITH_TESTS) { "normal,dev" } else { "normal" };
        command.arg(format!("--edges={kinds},no-proc-macro"));
        command.args(SWITCHES.into_iter().filter(|switch| outer.cargo.has(&[switch])));
        for spellings in WITH_VALUES {
            for value in outer.cargo.values(spellings) {
                command.arg(format!("{}={value}", spellings[0]));
            }
        }
        let Ok(finished) = process::run(&mut command) else { return Self::default() };

        let tree = String::from_utf8_lossy(&finished.stdout);
        let mut unified = Self::default();
        let mut has_host = false;
        for (package, features) in tree.lines().filter_map(|line| line.rsplit_once('|')) {
            let (label, place) = package.split_once(" (").unwrap_or((package, ""));
            let folder = place.strip_suffix(')').map(std::path::Path::new);
            let folder = folder.filter(|folder| folder.is_absolute());
            folder.into_iter().for_each(|folder| env.watch_file(&folder.join("Cargo.toml")));
            has_host |= label.split(' ').next() == Some(name)
                && folder.is_none_or(|folder| folder == env.root);
            let features = features.trim_end_matches(" (*)").split_terminator(',');
            unified.0.entry(label.to_owned()).or_default().extend(features.map(str::to_owned));
        }
        if has_host { unified } else { Self::default() }
    }

    pub fn of(&self, package: &Package) -> Vec<String> {
        let features = self.0.get(&format!("{} v{}", package.name, package.version));
        features.into_iter().flatten().cloned().collect()
    }
}
