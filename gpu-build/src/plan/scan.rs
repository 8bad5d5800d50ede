//! Finds the sources below a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use model::error::{self, Error, Result, gather};
use model::paths;
use services::env::{Env, is_passed_over};
use walkdir::{DirEntry, WalkDir};

/// Folders that link to each other have more paths than could ever be walked.
const MAX_VISITS: u32 = 64;

pub(super) struct Scanner<'a> {
    excludes: Vec<Pattern>,
    env: &'a Env,
    /// The build's own output, which is never a source.
    out_dir: &'a Path,
}

/// A source that was found: its module's path, and its file.
type Scanned = (Vec<String>, PathBuf);

impl<'a> Scanner<'a> {
    pub fn new(excludes: &[String], env: &'a Env, out_dir: &'a Path) -> Result<Self> {
        let excludes = gather(excludes.iter().map(|glob| {
            Pattern::new(glob.trim_start_matches("./").trim_end_matches('/'))
                .map_err(|cause| error::setting(format!("exclude({glob:?})"), cause.to_string()))
        }))?;
        Ok(Self { excludes, env, out_dir })
    }

    /// The files with one of these extensions, folder by folder and in the order of their names.
    pub fn scan(&self, folders: &[PathBuf], extensions: &[&str]) -> Result<Vec<Scanned>> {
        let found = folders.iter().map(|dir| self.scan_one(&self.env.shorten(dir), extensions));
        Ok(gather(found)?.into_iter().flatten().collect())
    }

    fn scan_one(&self, dir: &Path, extensions: &[&str]) -> Result<Vec<Scanned>> {
        if !dir.is_dir() {
            return Err(no_such_folder("dir", dir, self.env));
        }
        self.env.watch_folder(dir);
        let is_source = |path: &Path| extensions.contains(&&*paths::extension(path));
        let mut sources = Vec::new();
        let mut visits = HashMap::new();
        let walk = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !self.is_left_out(entry, dir))
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => count_visit(entry.path(), &mut visits)?,
                Ok(entry) if is_source(entry.path()) => {
                    sources.push((module_path(entry.path(), dir), entry.into_path()))
                }
                Ok(_) => {}
                // All that is behind a link to an ancestor has been seen already.
                Err(cause) if cause.loop_ancestor().is_some() => {}
                Err(cause) => {
                    let path = cause.path().unwrap_or(dir).to_owned();
                    // Editors leave dangling links, as lock files.
                    let name = path.file_name().unwrap_or_default();
                    let is_hidden = name.as_encoded_bytes().starts_with(b".");
                    if !path.is_symlink() || (is_source(&path) && !is_hidden) {
                        return Err(error::io("read", &path)(cause.into()));
                    }
                }
            }
        }
        if sources.is_empty() {
            return Err(error::no_sources(Some(dir), extensions));
        }
        Ok(sources)
    }

    /// A glob may match the name, the path below the scanned folder, or the path in the crate.
    fn is_left_out(&self, entry: &DirEntry, dir: &Path) -> bool {
        if is_passed_over(entry) || self.env.root.join(entry.path()) == self.out_dir {
            return true;
        }
        let in_crate = self.env.shorten(entry.path());
        let spellings = [entry.file_name().as_ref(), below(entry.path(), dir), &in_crate];
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches =
            |glob: &Pattern| spellings.iter().any(|path| glob.matches_path_with(path, options));
        self.excludes.iter().any(matches)
    }
}

/// The error for a setter that was given this folder.
pub(super) fn no_such_folder(setter: &str, folder: &Path, env: &Env) -> Error {
    let problem =
        format!("there is no such folder. Relative paths start at {}", env.root.display());
    error::setting(format!("{setter}({folder:?})"), problem)
}

/// The same for all the paths that lead to one file.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn below<'a>(path: &'a Path, dir: &Path) -> &'a Path {
    path.strip_prefix(dir).unwrap_or(path)
}

/// Names a source's module: the folders below the scanned one, and then the file's stem.
fn module_path(file: &Path, dir: &Path) -> Vec<String> {
    let folders = below(file, dir).parent().unwrap_or(Path::new(""));
    folders.iter().map(|part| part.to_string_lossy().into_owned()).chain([stem(file)]).collect()
}

fn count_visit(folder: &Path, visits: &mut HashMap<PathBuf, u32>) -> Result<()> {
    let count = visits.entry(identity(folder)).or_insert(0);
    *count += 1;
    if *count > MAX_VISITS {
        let problem = format!(
            "symbolic links lead to this folder in more than {MAX_VISITS} ways, each of which would be modules of its own. `exclude` the links"
        );
        return Err(error::in_source(&identity(folder), problem));
    }
    Ok(())
}
