//! Records the inputs of a module or library, and compares them with the current build.
//!
//! A recipe does not depend on the machine, the location of the crate, or line endings.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jzon::JsonValue;
use model::digest::Digest;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::rust_crate::Package;
use services::files;

use super::headers;
use super::settings::{digest, settings};
use super::subject::Subject;
use super::surroundings::Surroundings;
use crate::settings::Bitcode;

/// The name for the folders of `CPATH` and `CPLUS_INCLUDE_PATH`, which differ between machines. A file
/// below it may be missing, but must be unchanged if it exists.
const CPATH: &str = "$CPATH";

#[derive(Default)]
pub(crate) struct Recipe {
    pub(super) module: Vec<String>,
    /// The value of each setting, by the setter's name.
    pub(super) settings: BTreeMap<String, JsonValue>,
    /// The hash of each input file, by its portable name.
    pub(super) files: BTreeMap<String, Digest>,
    /// The folders searched for headers. A new file here with one of `names` could shadow a header.
    pub(super) folders: BTreeSet<String>,
    /// The header names that the compiler looked up.
    pub(super) names: BTreeSet<String>,
    pub(super) surroundings: Surroundings,
    /// Whether its files called gpu-device `gpu-kernel`.
    pub(super) has_former_name: bool,
}

impl Recipe {
    /// Records a module that has just been compiled. `toolkit` is the toolkit's folder. Fails if an
    /// input was modified after `started`.
    pub fn of(
        subject: &Subject,
        inputs: Inputs,
        toolkit: Option<&Path>,
        started: SystemTime,
    ) -> Result<Self> {
        let Subject { settings: given, options, portable, env, .. } = subject;
        let mut recipe = Self::without_files(subject, &inputs);
        recipe.names = headers::names_read(&inputs, &options.macros, env);
        recipe.folders.insert(CPATH.into());
        for folder in headers::folders_searched(&inputs, toolkit, env) {
            recipe.folders.extend(portable.name(&folder));
        }

        let mut read = data_files(&inputs, subject);
        read.extend(inputs.own);
        read.extend(given.sources.iter().map(|source| source.path.clone()));
        read.extend(options.options_files.iter().cloned());
        read.extend(bitcode_files(subject));
        // Record the candidates that exist but were not included, so that they do not count as new later.
        read.extend(recipe.candidates(subject));
        for (name, path) in headers::find_in_cpath(&recipe.names, &options.includes, env) {
            if portable.name(&path).is_some() || portable.is_pinned(&path) {
                read.insert(path);
            } else {
                recipe.files.insert(format!("{CPATH}/{name}"), digest(&files::read(&path)?));
                read.remove(&path);
            }
        }
        read.retain(|path| !portable.is_pinned(path));
        for path in read {
            recipe.add_file(&path, subject, started)?;
        }
        Ok(recipe)
    }

    /// Records a module like [`of`](Self::of), for a language without headers.
    pub fn of_imports(subject: &Subject, inputs: &Inputs, started: SystemTime) -> Result<Self> {
        let mut read = data_files(inputs, subject);
        read.extend(inputs.own.iter().cloned());
        read.extend(bitcode_files(subject));
        if let Some(rust_crate) = subject.settings.rust_crate() {
            let local = rust_crate.packages.iter().filter(|one| one.is_local && !one.is_ours());
            read.extend(local.chain([rust_crate.own()]).map(Package::manifest));
        }
        let mut recipe = Self::without_files(subject, inputs);
        inputs.searched.iter().for_each(|folder| recipe.surroundings.add_listing(folder, subject));
        read.iter().try_for_each(|path| recipe.add_file(path, subject, started))?;
        Ok(recipe)
    }

    fn without_files(subject: &Subject, inputs: &Inputs) -> Self {
        Self {
            module: subject.settings.path.clone(),
            settings: settings(subject),
            surroundings: Surroundings::new(subject, inputs),
            ..Self::default()
        }
    }

    fn add_file(&mut self, path: &Path, subject: &Subject, started: SystemTime) -> Result<()> {
        let env = subject.env;
        let bytes = subject.content(path)?;
        let modified = path.metadata().and_then(|file| file.modified());
        // A time in the future comes from a wrong clock, and not from a save.
        let is_newer = modified.is_ok_and(|time| time > started && time.elapsed().is_ok());
        let is_ours = env.root.join(path).starts_with(&subject.out_dir.path);
        if is_newer && !is_ours {
            return Err(error::in_source(path, "it was saved during the export. Export again"));
        }
        match subject.portable.name(path) {
            Some(name) => _ = self.files.insert(name, digest(&bytes)),
            None => self.surroundings.add_outside(path, &bytes, subject),
        }
        Ok(())
    }

    /// Describes each difference from the current module, and tells Cargo to watch what was compared.
    pub fn changes(&self, subject: &Subject) -> Vec<String> {
        let mut changes = self.changed_settings(subject);
        changes.extend(self.changed_files(subject));
        changes.extend(self.surroundings.changes(subject));
        for folder in self.local_folders(subject) {
            subject.env.watch_folder(&folder);
        }
        for path in self.new_headers(subject) {
            let path = subject.env.shorten(&path);
            changes.push(format!("{} is new, and would be included", path.display()));
        }
        changes
    }

    /// Describes each changed setting. The list may have duplicates.
    fn changed_settings(&self, subject: &Subject) -> Vec<String> {
        let kind = if subject.settings.library.is_some() { "library" } else { "module" };
        let name = self.module.join("::");
        let now = settings(subject);
        let show = |value: Option<&JsonValue>| value.map_or("not set".into(), JsonValue::dump);
        let mut changes = Vec::new();
        for setter in self.settings.keys().chain(now.keys()) {
            let (before, after) = (self.settings.get(setter), now.get(setter));
            if before != after {
                let (before, after) = (show(before), show(after));
                changes.push(format!(
                    "`{setter}` of the {kind} `{name}` was {before}, and is {after}"
                ));
            }
        }
        changes
    }

    pub fn changed_files(&self, subject: &Subject) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, expected) in self.files.iter().filter(|(name, _)| !name.starts_with(CPATH)) {
            let path = subject.portable.path(name).unwrap_or(name.into());
            subject.env.watch_file(&path);
            match path.is_file().then(|| subject.content(&path)) {
                Some(Ok(bytes)) if digest(&bytes) == *expected => {}
                Some(Ok(bytes))
                    if self.has_former_name
                        && digest(&with_former_name(&path, &bytes)) == *expected => {}
                Some(Ok(_)) => changes.push(format!("{} has changed", path.display())),
                _ => changes.push(format!("{} is missing", path.display())),
            }
        }
        changes
    }

    /// Finds the headers that would now be included, but were not inputs of the export.
    fn new_headers(&self, subject: &Subject) -> BTreeSet<PathBuf> {
        let Subject { options, portable, env, .. } = subject;
        let recorded: Vec<_> = self.files.keys().filter_map(|name| portable.path(name)).collect();
        let mut new = self.candidates(subject);
        let names = self.names_to_check_in_cpath(&recorded, subject);
        for (name, path) in headers::find_in_cpath(&names, &options.includes, env) {
            env.watch_file(&path);
            let expected = self.files.get(&format!("{CPATH}/{name}")).copied();
            if expected != std::fs::read(&path).ok().map(|bytes| digest(&bytes)) {
                new.insert(path);
            }
        }
        let known =
            HashSet::<_>::from_iter(recorded.iter().filter_map(|path| path.canonicalize().ok()));
        new.retain(|path| path.canonicalize().is_ok_and(|real| !known.contains(&real)));
        new
    }

    /// Returns the header names to look up in `CPATH`.
    ///
    /// A recipe without [`CPATH`] does not say what its export found there. In that case, only
    /// the names that resolved to one of its recorded files are returned.
    fn names_to_check_in_cpath(&self, recorded: &[PathBuf], subject: &Subject) -> BTreeSet<String> {
        let mut names = self.names.clone();
        if !self.folders.contains(CPATH) {
            let options = subject.options;
            let folders =
                [&self.local_folders(subject)[..], &options.includes, &options.system_includes]
                    .concat();
            let names_of = |file: &PathBuf| headers::include_names(file, &folders, subject.env);
            let resolved = HashSet::<_>::from_iter(recorded.iter().flat_map(names_of));
            names.retain(|name| resolved.contains(name));
        }
        names
    }

    /// Finds the files that have one of the recipe's header names, in its folders or on the include path.
    fn candidates(&self, subject: &Subject) -> BTreeSet<PathBuf> {
        let Subject { options, portable, .. } = subject;
        let mut searched = [&options.includes[..], &options.system_includes].concat();
        searched
            .retain(|folder| portable.name(folder).is_some() && !headers::is_system_folder(folder));
        let mut folders = self.local_folders(subject);
        folders.extend_from_slice(&searched);
        headers::candidates(&self.names, &folders, &searched)
    }

    fn local_folders(&self, subject: &Subject) -> Vec<PathBuf> {
        self.folders.iter().filter_map(|folder| subject.portable.path(folder)).collect()
    }
}

fn bitcode_files<'a>(subject: &'a Subject) -> impl Iterator<Item = PathBuf> + 'a {
    subject.settings.options.libraries.iter().filter_map(Bitcode::path).map(Path::to_owned)
}

/// Lists the files other than sources that a tool read. Programs and system files are left out,
/// because they differ between machines.
fn data_files(inputs: &Inputs, subject: &Subject) -> BTreeSet<PathBuf> {
    let is_data = |path: &&PathBuf| {
        !inputs.system.contains(*path)
            && subject.portable.name(path).is_some()
            && !std::fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"\x7fELF"))
    };
    inputs.others.iter().filter(is_data).cloned().collect()
}

/// Rewrites a Rust file or a manifest's summary to use `gpu-kernel`, the former name of gpu-device.
fn with_former_name(path: &Path, bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    if !path.ends_with("Cargo.toml") {
        // The `cfg` has always been `gpu_device`.
        let renamed = |text: String, end: &str| {
            text.replace(&format!("gpu_device{end}"), &format!("gpu_kernel{end}"))
        };
        return ["::", " as ", ";"].into_iter().fold(text.into_owned(), renamed).into();
    }
    let summary = text.replace("gpu-device", "gpu-kernel");
    let mut lines = Vec::from_iter(summary.lines());
    lines.sort_unstable();
    lines.join("\n").into()
}
