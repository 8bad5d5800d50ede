//! The files that a run of Cargo made, or found up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use formats::dep_info::{self, DepInfo};
use model::digest::Digest;
use model::error::{self, Result};
use model::paths::{extension, folder_of};
use model::rust_crate::{Package, RustCrate};
use services::files;

#[derive(Default)]
pub(super) struct Artifacts {
    /// The library of each package that is compiled for the target, by the package's index.
    pub libraries: BTreeMap<usize, PathBuf>,
    /// The folders in which rustc finds those, and macros.
    pub folders: BTreeSet<PathBuf>,
    pub compiles: Vec<Compile>,
    /// The `OUT_DIR` of each build script, with the index of its package.
    pub scripts: Vec<(usize, PathBuf)>,
    /// rustc's options for the overflow checks and debug assertions that the crate of kernels has.
    pub checks: Vec<String>,
}

/// One run of rustc, for a library, a macro or a build script.
pub(super) struct Compile {
    pub package: usize,
    output: PathBuf,
    is_script: bool,
    /// Whether Cargo found that it need not run.
    is_fresh: bool,
}

impl Compile {
    /// Lists what rustc read, with absolute paths.
    pub fn dep_info(&self, package: &Package) -> Result<DepInfo> {
        let text = files::read(&self.dep_info_path())?;
        let mut info = dep_info::parse(&String::from_utf8_lossy(&text));
        info.files = info.files.iter().map(|file| package.folder.join(file)).collect();
        Ok(info)
    }

    /// A script has a folder of its own, in which Cargo reports it by another name than rustc's.
    fn dep_info_path(&self) -> PathBuf {
        let folder = folder_of(&self.output);
        let stem = self.output.file_stem().unwrap_or_default().to_string_lossy();
        let entries = if self.is_script { files::entries(folder) } else { Vec::new() };
        let found = entries.iter().map(std::fs::DirEntry::path).find(|path| extension(path) == "d");
        found.unwrap_or(folder.join(format!("{}.d", stem.strip_prefix("lib").unwrap_or(&stem))))
    }
}

impl Artifacts {
    /// `messages` are Cargo's, and `for_target` is the folder of what is compiled for the target.
    pub fn read(messages: &[u8], rust_crate: &RustCrate, for_target: &Path) -> Self {
        let mut artifacts = Self::default();
        let messages = String::from_utf8_lossy(messages);
        for message in messages.lines().filter_map(|line| jzon::parse(line).ok()) {
            let is_its_package =
                |package: &Package| message["package_id"].as_str() == Some(&package.id);
            let Some(package) = rust_crate.packages.iter().position(is_its_package) else {
                continue;
            };
            if let Some(folder) = message["out_dir"].as_str() {
                artifacts.scripts.push((package, folder.into()));
            }
            let names = message["filenames"].members().filter_map(|name| name.as_str());
            let outputs = Vec::from_iter(names.map(Path::new));
            let Some(output) =
                outputs.iter().find(|path| extension(path) == "rlib").or(outputs.first())
            else {
                continue;
            };
            let is_script = message["target"]["kind"][0] == "custom-build";
            if !is_script {
                artifacts.folders.insert(folder_of(output).to_owned());
                if output.starts_with(for_target) {
                    artifacts.libraries.insert(package, output.to_path_buf());
                }
                if package == 0 && output.starts_with(for_target) {
                    let option = |name: &str| format!("-C{name}={}", message["profile"][name]);
                    artifacts.checks = ["debug_assertions", "overflow_checks"].map(option).into();
                }
            }
            let is_fresh = message["fresh"] == true;
            let output = output.to_path_buf();
            artifacts.compiles.push(Compile { package, output, is_script, is_fresh });
        }
        artifacts
    }

    /// A package's library, and its metadata if that is a file of its own.
    pub fn files_of(&self, package: usize) -> Vec<PathBuf> {
        let Some(library) = self.libraries.get(&package) else { return Vec::new() };
        let metadata = library.with_extension("rmeta");
        let is_apart = metadata != *library && metadata.is_file();
        [library.clone()].into_iter().chain(is_apart.then_some(metadata)).collect()
    }

    /// Cargo goes by the times of files, and misses an edit that kept an old one. So the content that
    /// each library was made from is noted beside it. This removes those whose sources now have
    /// another, and gives whether there was any.
    pub fn discard_stale(&self, rust_crate: &RustCrate) -> Result<bool> {
        let mut has_discarded = false;
        for compile in self.compiles.iter().filter(|compile| !compile.is_script) {
            let package = &rust_crate.packages[compile.package];
            if !package.is_local {
                continue;
            }
            let digest = |file| std::fs::read(file).ok().map(|bytes| Digest::of(&bytes));
            let contents = Vec::from_iter(compile.dep_info(package)?.files.into_iter().map(digest));
            let now = Digest::of_value(&contents).to_string();
            let note = compile.output.with_extension("sources");
            if !compile.is_fresh {
                files::write(&note, now.as_bytes())?;
            } else if std::fs::read_to_string(&note).ok() != Some(now) {
                std::fs::remove_file(&compile.output)
                    .map_err(error::io("remove", &compile.output))?;
                has_discarded = true;
            }
        }
        Ok(has_discarded)
    }
}
