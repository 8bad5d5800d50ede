//! The files and folders whose change makes Cargo run the script again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::inputs::Inputs;
use model::paths::folder_of;
use walkdir::{DirEntry, WalkDir};

/// How much a folder matters, against the cost of rerunning the script on edits to Rust files in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    /// A scanned or `include` folder, where a new file changes the build.
    Always,
    /// The folder of a file that was read, where a new file could only shadow a header.
    UnlessRust,
}

#[derive(Default)]
pub(super) struct Watched {
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    folders_unless_rust: BTreeSet<PathBuf>,
}

impl Watched {
    pub fn add_file(&mut self, path: &Path) {
        if !self.files.contains(path) {
            self.files.insert(path.to_owned());
        }
    }

    pub fn add_folder(&mut self, path: &Path, watch: Watch) {
        match watch {
            Watch::Always => self.folders.insert(path.to_owned()),
            Watch::UnlessRust => self.folders_unless_rust.insert(path.to_owned()),
        };
    }

    pub fn add_inputs(&mut self, inputs: &Inputs) {
        for file in inputs.files() {
            self.add_file(file);
        }
        for folder in &inputs.searched {
            self.add_folder(folder, Watch::Always);
        }
        for folder in inputs.own_folders() {
            self.add_folder(&folder, Watch::UnlessRust);
        }
        // Cargo cannot watch what does not exist, only the folder that would hold it.
        for path in inputs.searched.iter().chain(&inputs.absent) {
            if path.is_relative() && !path.exists() {
                self.add_folder(folder_of(path), Watch::UnlessRust);
            }
        }
    }

    pub fn forget_absolute_files(&mut self) {
        self.files.retain(|path| path.is_relative());
    }

    /// What Cargo is to be told. `out_dir` is where the script writes.
    pub fn paths(&self, out_dir: &Path) -> Vec<PathBuf> {
        let out_dir = out_dir.canonicalize().unwrap_or_else(|_| out_dir.to_owned());
        let mut candidates = self.files.clone();
        for folder in &self.folders {
            choose_folders(folder, Watch::Always, &out_dir, &mut candidates);
        }
        for folder in &self.folders_unless_rust {
            choose_folders(folder, Watch::UnlessRust, &out_dir, &mut candidates);
        }
        let mut paths = Vec::new();
        for path in candidates {
            // Watching a missing file, or one that the script writes, reruns it on every build.
            if path.canonicalize().is_ok_and(|real| !real.starts_with(&out_dir)) {
                paths.extend(path.ancestors().find(|path| is_printable(path)).map(Path::to_owned));
            }
        }
        paths
    }
}

/// A line break in a name would start a directive of its own.
fn is_printable(path: &Path) -> bool {
    path.to_str().is_some_and(|text| !text.contains(['\n', '\r']))
}

/// Cargo watches a folder with all that is below it, so one that holds the build's own output is
/// replaced by its other subfolders.
fn choose_folders(folder: &Path, watch: Watch, out_dir: &Path, chosen: &mut BTreeSet<PathBuf>) {
    let Ok(real) = folder.canonicalize() else { return };
    if !out_dir.starts_with(&real) {
        if watch == Watch::Always || !holds_rust(folder) {
            chosen.insert(folder.to_owned());
        }
    } else if watch == Watch::Always {
        for child in WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten() {
            if child.file_type().is_dir() && !is_passed_over(&child) {
                choose_folders(child.path(), Watch::UnlessRust, out_dir, chosen);
            }
        }
    }
}

fn holds_rust(folder: &Path) -> bool {
    let mut entries = WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"))
}

/// Hidden files and folders, and build output, which Cargo marks with a tag file.
pub fn is_passed_over(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
}
