//! The files and folders whose change makes Cargo run the script again.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use model::paths::{folder_of, shorten};
use walkdir::{DirEntry, WalkDir};

/// nvcc has every source include this header, which gcc first looks for in the working folder. To
/// watch for it there would run every script again whenever its crate's root gains a file.
const NVCC_HEADER: &str = "cuda_runtime.h";
/// The longest path that Linux accepts.
const LONGEST_PATH: usize = 4095;
/// Links that lead through more links than this are a loop.
const MOST_LINKS: usize = 40;

#[derive(Default)]
pub(super) struct Watched {
    pub files: BTreeSet<PathBuf>,
    /// Each is watched with all that is below it.
    pub folders: BTreeSet<PathBuf>,
    /// Paths at which a new file would change the build.
    pub absent: BTreeSet<PathBuf>,
}

/// The two ways in which Cargo can be made to watch a path.
#[derive(Default)]
struct Chosen {
    /// Files, and folders with all that is below them.
    whole: BTreeSet<PathBuf>,
    /// Folders whose own list of names alone counts, and links to folders.
    shallow: BTreeSet<PathBuf>,
}

impl Watched {
    /// Lists the paths to give to Cargo. `out_dir` is where the script writes.
    pub fn paths(&self, root: &Path, out_dir: &Path) -> Vec<PathBuf> {
        let out_dir = out_dir.canonicalize().unwrap_or_else(|_| out_dir.to_owned());
        let mut chosen = Chosen { whole: self.files.clone(), shallow: BTreeSet::new() };
        for folder in &self.folders {
            chosen.add_folder(folder, &out_dir);
        }
        // Cargo cannot watch what does not exist, only the folder that would hold it.
        let missing = self.folders.iter().filter(|folder| !folder.exists());
        let absent = self.absent.iter().filter(|path| *path != Path::new(NVCC_HEADER));
        let parents: BTreeSet<_> = absent.chain(missing).map(|one| folder_of(one)).collect();
        for parent in parents {
            chosen.add_nearest_folder(parent, &out_dir);
        }
        chosen.add_links();

        // Watching a missing file, or one that the script writes, reruns it on every build.
        let is_outside_output =
            |path: &&PathBuf| path.canonicalize().is_ok_and(|real| !real.starts_with(&out_dir));
        let mut paths = Vec::new();
        for path in chosen.whole.iter().filter(is_outside_output) {
            let printable = path.ancestors().find(|path| is_printable(path));
            paths.extend(printable.map(|path| shorten(path, root)));
        }
        for path in chosen.shallow.iter().filter(is_outside_output) {
            let mut holders = path.ancestors().take_while(|above| above.file_name().is_some());
            if !holders.any(|above| chosen.whole.contains(above)) {
                paths.extend(without_descent(path).filter(|path| is_printable(path)));
            }
        }
        paths
    }
}

impl Chosen {
    /// A folder that holds the build's own output changes on every build. So its list of names is
    /// watched, and its other subfolders.
    fn add_folder(&mut self, folder: &Path, out_dir: &Path) {
        let Ok(real) = folder.canonicalize() else { return };
        if !out_dir.starts_with(&real) {
            self.whole.insert(folder.to_owned());
            return;
        }
        self.shallow.insert(folder.to_owned());
        for child in WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten() {
            if child.file_type().is_dir() && !is_passed_over(&child) {
                self.add_folder(child.path(), out_dir);
            }
        }
    }

    /// Watches the folder, or the nearest above it that exists, for a new name.
    fn add_nearest_folder(&mut self, folder: &Path, out_dir: &Path) {
        let nearest = folder.ancestors().find(|above| above.is_dir()).unwrap_or(Path::new("."));
        let is_in_crate = nearest.components().all(|part| matches!(part, Component::Normal(_)));
        let holds_output = nearest.canonicalize().is_ok_and(|real| out_dir.starts_with(real));
        if is_in_crate && !holds_output {
            self.whole.insert(nearest.to_owned());
        } else {
            self.shallow.insert(nearest.to_owned());
        }
    }

    /// Cargo follows a link and looks at the time of its target. So it misses a link that is moved
    /// to something old, as `/usr/local/cuda` is to another release.
    fn add_links(&mut self) {
        let mut seen = BTreeSet::new();
        let mut pending: Vec<_> = self.whole.iter().map(|path| (path.clone(), 0)).collect();
        while let Some((path, depth)) = pending.pop() {
            for part in path.ancestors().take_while(|part| seen.insert(part.as_os_str().to_owned()))
            {
                let Ok(target) = part.read_link() else { continue };
                let holder = folder_of(part);
                self.shallow.insert(if part.is_dir() { part } else { holder }.to_owned());
                pending.extend((depth < MOST_LINKS).then(|| (holder.join(target), depth + 1)));
            }
        }
    }
}

/// Spells a folder's path so that Cargo looks at its time and at nothing in it.
///
/// Cargo walks all that is below a watched folder, and passes over what it cannot read. This path
/// is padded to the longest that Linux accepts, so no entry below it can be read. Were that to
/// change, Cargo would only run the script more often, as it does on other systems.
fn without_descent(folder: &Path) -> Option<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Some(folder.to_owned());
    }
    let path = match folder.is_symlink() {
        true => folder_of(folder).canonicalize().ok()?.join(folder.file_name()?),
        false => folder.canonicalize().ok()?,
    };
    // Cargo takes the crate's root off the start of a path, with any padding that follows it.
    let parent = path.parent()?;
    let start = format!("{}/..", parent.to_str()?);
    let end = Path::new(parent.file_name().unwrap_or_default()).join(path.file_name()?);
    let padding = LONGEST_PATH.saturating_sub(start.len() + end.as_os_str().len()).max(1);
    Some(format!("{start}{}{}", "/".repeat(padding), end.to_str()?).into())
}

/// A line break in a name would start a directive of its own.
fn is_printable(path: &Path) -> bool {
    path.to_str().is_some_and(|text| !text.contains(['\n', '\r']))
}

/// Hidden files and folders, and build output, which Cargo marks with a tag file.
pub fn is_passed_over(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
}
