//! Names for a module's files that are the same on every machine.

use std::path::{Component, Path, PathBuf};

use model::options::CompileOptions;
use services::env::Env;
use services::out_dir::OutDir;

use crate::settings::{Include, Layered};

/// The names of the two anchors that all modules share.
const OUTPUT: &str = "$OUT_DIR";
const ROOT: &str = ".";

/// Converts between local paths and the names that a recipe stores.
pub(super) struct PortablePaths<'a> {
    /// The base folders, each with its name. A path is relative to the first one that contains it.
    anchors: Vec<(String, PathBuf)>,
    /// The checkouts of `git_include`, whose files are identified by the commit.
    pinned: Vec<PathBuf>,
    env: &'a Env,
}

impl<'a> PortablePaths<'a> {
    pub fn new(
        settings: &Layered,
        options: &CompileOptions,
        env: &'a Env,
        out_dir: &OutDir,
    ) -> Self {
        // The crate's own files must keep their names, even where the output folder holds them.
        let output = if out_dir.holds_crate { &out_dir.path } else { &out_dir.outer };
        let mut anchors = vec![(OUTPUT.to_owned(), output.clone())];
        // Publishing moves a crate of kernels out of this one, so its files are named after the crate.
        let mut packages =
            Vec::from_iter(settings.rust_crate().iter().flat_map(|one| &one.packages));
        packages.sort_by_key(|package| std::cmp::Reverse(package.folder.as_os_str().len()));
        for package in packages {
            anchors.push((format!("$crate:{}", package.name), package.folder.clone()));
        }
        anchors.push((ROOT.to_owned(), env.root.clone()));
        let of_files = settings.file_settings().iter().flat_map(|files| &files.options.includes);
        for (index, include) in settings.options.includes.iter().chain(of_files).enumerate() {
            if let Include::Folder(folder) = include {
                anchors.push((format!("$include{index}"), env.root.join(folder)));
            }
        }
        for (index, source) in settings.sources.iter().enumerate() {
            let folder = source.path.parent().unwrap_or(Path::new(""));
            anchors.push((format!("$source{index}"), env.root.join(folder)));
        }
        let pinned = options.checkouts.iter().map(|one| env.root.join(&one.path)).collect();
        Self { anchors, pinned, env }
    }

    pub fn is_pinned(&self, path: &Path) -> bool {
        self.pinned.iter().any(|checkout| self.env.root.join(path).starts_with(checkout))
    }

    /// Returns a path's portable name, such as `./kernels/a.cu` or `$include0/cute/layout.hpp`.
    /// A path that is pinned, or is below no anchor, has none.
    pub fn name(&self, path: &Path) -> Option<String> {
        if self.is_pinned(path) {
            return None;
        }
        let path = self.env.root.join(path);
        let mut anchors = self.anchors.iter();
        let (anchor, below) =
            anchors.find_map(|(anchor, folder)| Some((anchor, path.strip_prefix(folder).ok()?)))?;
        let mut name = anchor.clone();
        for part in below.components().filter(|part| *part != Component::CurDir) {
            name.push('/');
            name += &part.as_os_str().to_string_lossy();
        }
        Some(name)
    }

    /// Returns the local path for a portable name.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let (anchor, below) = name.split_once('/').unwrap_or((name, ""));
        let (_, folder) = self.anchors.iter().find(|(known, _)| known == anchor)?;
        Some(self.env.shorten(&folder.join(below)))
    }

    /// Replaces the output folder and the crate's folder in a setting's text with their names.
    pub fn replace_in(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, folder) in &self.anchors {
            // If the crate is at `/`, do not replace every slash.
            if [OUTPUT, ROOT].contains(&name.as_str()) && folder.parent().is_some() {
                text = text.replace(&*folder.to_string_lossy(), name);
            }
        }
        text
    }
}
