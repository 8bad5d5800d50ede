//! A module's inputs other than its settings and the files of its crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use model::digest::Digest;
use model::inputs::Inputs;
use model::paths;
use services::files;

use super::settings::digest;
use super::subject::Subject;

/// The inputs. Files and folders have their portable names, unless a field says otherwise.
#[derive(Default)]
pub(super) struct Surroundings {
    /// The files that a compiler looked for, and did not find.
    pub absent: BTreeSet<String>,
    /// The digest of the names in each folder that the user's code listed.
    pub listings: BTreeMap<String, String>,
    /// The digest of each file that has no portable name, by its path from the crate's root. A crate's
    /// users may not have the file, so it is compared only if it exists.
    pub outside: BTreeMap<String, String>,
    /// The digest of each variable that the user's code read. The value itself may be a secret.
    pub variables: BTreeMap<String, String>,
    /// The version and features of each package that a crate of kernels depends on.
    pub packages: BTreeMap<String, String>,
}

impl Surroundings {
    pub fn new(subject: &Subject, inputs: &Inputs) -> Self {
        let value = |name: &String| (name.clone(), hash_variable(name, subject));
        Self {
            absent: inputs.absent.iter().filter_map(|path| subject.portable.name(path)).collect(),
            variables: inputs.variables.iter().map(value).collect(),
            packages: packages(subject),
            ..Self::default()
        }
    }

    pub fn add_listing(&mut self, folder: &Path, subject: &Subject) {
        let name = subject.portable.name(folder);
        self.listings.extend(name.map(|name| (name, files::listing(folder).to_string())));
    }

    pub fn add_outside(&mut self, path: &Path, content: &[u8], subject: &Subject) {
        let root = &subject.env.root;
        let whole = root.join(path);
        let Some((steps, rest)) = (root.ancestors().enumerate())
            .find_map(|(steps, above)| Some((steps, whole.strip_prefix(above).ok()?)))
        else {
            return;
        };
        let name = format!("{}{}", "../".repeat(steps), paths::shown(rest));
        self.outside.insert(name, digest(content).to_string());
    }

    /// Describes each difference from the current build, and tells Cargo to watch what was compared.
    pub fn changes(&self, subject: &Subject) -> Vec<String> {
        let Subject { portable, env, .. } = subject;
        let mut changes = Vec::new();
        for path in self.absent.iter().filter_map(|name| portable.path(name)) {
            env.watch_absent(&path);
            if path.is_file() {
                env.watch_file(&path);
                changes.push(format!("{} is new, and would be included", path.display()));
            }
        }
        for (name, expected) in &self.listings {
            let Some(folder) = portable.path(name) else { continue };
            env.watch_folder(&folder);
            if files::listing(&folder).to_string() != *expected {
                changes.push(format!("{} has other files", folder.display()));
            }
        }
        for (name, expected) in &self.outside {
            env.watch_file(name.as_ref());
            if files::read(name.as_ref()).is_ok_and(|bytes| digest(&bytes).to_string() != *expected)
            {
                changes.push(format!("{name} has changed"));
            }
        }
        for (name, expected) in &self.variables {
            if hash_variable(name, subject) != *expected {
                changes.push(format!("the variable {name} has another value"));
            }
        }
        // Skip a package that only one side has. It is for another platform, or a change to some other
        // package added it.
        for (name, now) in packages(subject) {
            if let Some(before) = self.packages.get(&name).filter(|before| **before != now) {
                changes.push(format!("the {name} was `{before}`, and is `{now}`"));
            }
        }
        changes
    }
}

/// Hashes the value of an environment variable.
fn hash_variable(name: &str, subject: &Subject) -> String {
    let value = subject.env.var_os(name).unwrap_or_default();
    Digest::of(subject.portable.replace_in(&value.to_string_lossy()).as_bytes()).to_string()
}

/// Collects the versions and features of packages, under keys such as ``version of `glam` ``. A local
/// package has no version here, because its files are hashed.
fn packages(subject: &Subject) -> BTreeMap<String, String> {
    let mut all = BTreeMap::<String, BTreeSet<String>>::new();
    let packages = subject.settings.rust_crate().into_iter().flat_map(|one| &one.packages);
    for package in packages.filter(|package| package.is_users) {
        let mut add = |fact: &str, value: String| {
            all.entry(format!("{fact} of `{}`", package.name)).or_default().insert(value);
        };
        add("list of features", package.features.join(","));
        if let Some(source) = &package.source {
            let commit = source.split_once('#').map(|(_, commit)| commit);
            add("version", commit.unwrap_or(&package.version).to_owned());
        }
    }
    all.into_iter().map(|(name, each)| (name, Vec::from_iter(each).join(" and "))).collect()
}
