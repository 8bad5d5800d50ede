//! Where one build's files go.

use std::fs::{self, DirEntry, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use model::error::{self, Result};
use model::paths::extension;
use model::text::{GENERATED_HEADER, is_plain_name};

use crate::env::Env;
use crate::process::suits_nvcc;
use crate::scratch::Scratch;
use crate::{code_page, files};

/// It shows that the folder is gpu-build's, even if no build has succeeded in it.
const MARKER: &str = ".generated";
/// The extension of the list of files that the next build removes.
const WRITTEN: &str = "written";

pub struct OutDir {
    /// The build's name. Its Rust is `<name>.rs`, and its images are in `<name>/`.
    pub name: String,
    /// `OUT_DIR`, or what stands for it.
    pub outer: PathBuf,
    /// The folder `gpu-build` in that, which all the builds of a crate share.
    pub path: PathBuf,
    /// Outside Cargo, the outer folder may be the crate's own or one above it.
    pub holds_crate: bool,
    root: PathBuf,
}

impl OutDir {
    /// `chosen` is the folder that the script gave in place of `OUT_DIR`.
    pub fn new(name: &str, chosen: Option<&Path>, env: &Env) -> Result<Self> {
        if !is_plain_name(name) {
            let problem = "use only letters, digits, `_` and `-`";
            return Err(error::setting(format!("name({name:?})"), problem));
        }
        let Some(outer) = chosen.or(env.cargo_out_dir.as_deref()) else {
            let problem = "it is not set, so this is not a build script. Call `out_dir`";
            return Err(error::setting("OUT_DIR", problem));
        };
        let path = env.root.join(outer).join("gpu-build");
        // Unlike the folder as it was given, the parent has no `.` or separator at its end.
        let outer = path.parent().unwrap_or(&path).to_owned();
        let holds_crate = env.root.starts_with(&outer);
        let out_dir =
            Self { name: name.to_owned(), outer, path, holds_crate, root: env.root.clone() };
        if chosen.is_some() {
            out_dir.claim()?;
        }
        Ok(out_dir)
    }

    /// Files in the folder are replaced and removed, so it must not be one of the user's.
    fn claim(&self) -> Result<()> {
        let entries = files::entries(&self.path);
        let is_generated = |path: &Path| {
            extension(path) == "rs"
                && fs::read(path).is_ok_and(|text| text.starts_with(GENERATED_HEADER.as_bytes()))
        };
        let is_ours = |entry: &DirEntry| entry.file_name() == MARKER || is_generated(&entry.path());
        if !entries.is_empty() && !entries.iter().any(is_ours) {
            let problem = "the output goes into this folder, which has files that gpu-build did not \
                           write. Choose another output folder, or move those files";
            return Err(error::in_source(&self.path, problem));
        }
        files::write(
            &self.path.join(MARKER),
            b"gpu-build replaces and removes files in this folder.\n",
        )
    }

    /// Writes a file in this folder, which the next build removes. So none is left over for a compiler or
    /// a linker to find.
    pub fn write_until_next_build(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.remove_at_next_build(path)?;
        files::write(path, bytes)
    }

    /// Makes a link in this folder to another folder, which the next build removes.
    pub fn link_until_next_build(&self, link: &Path, target: &Path) -> Result<()> {
        self.remove_at_next_build(link)?;
        #[cfg(unix)]
        let made = std::os::unix::fs::symlink(target, link);
        #[cfg(windows)]
        let made = std::os::windows::fs::symlink_dir(target, link);
        made.map_err(error::io("create", link))
    }

    /// For a file in this folder that another program is about to write.
    pub fn remove_at_next_build(&self, path: &Path) -> Result<()> {
        let Ok(name) = path.strip_prefix(&self.path) else { return Ok(()) };
        let list = self.own(WRITTEN);
        let file = File::options().create(true).append(true).open(&list);
        let entry = format!("{}\0", name.display());
        let written = file.and_then(|mut file| file.write_all(entry.as_bytes()));
        written.map_err(error::io("write", &list))
    }

    /// Removes the files that the last build listed for it.
    pub fn remove_listed(&self) {
        let list = self.own(WRITTEN);
        for name in fs::read_to_string(&list).unwrap_or_default().split_terminator('\0') {
            if Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                let _ = fs::remove_file(self.path.join(name));
            }
        }
        let _ = fs::remove_file(list);
    }

    /// This build's own file or folder of a kind, such as `kernels.rs` or `kernels.sources`.
    pub fn own(&self, extension: &str) -> PathBuf {
        self.path.join(format!("{}.{extension}", self.name))
    }

    /// The rest of a path that is in the outer folder, and so was made by the build script.
    pub fn below(&self, path: &Path) -> Option<PathBuf> {
        if self.holds_crate {
            return None;
        }
        Some(self.root.join(path).strip_prefix(&self.outer).ok()?.to_owned())
    }

    /// The folder for all of the build's temporary files.
    pub fn scratch(&self) -> Result<Scratch> {
        let own = self.own("scratch");
        // A killed build may have left files there.
        let _ = fs::remove_dir_all(&own);
        // On Windows, nvcc's files there would pass the limit of 260 characters for a path.
        let temp = code_page::short_path(std::env::temp_dir());
        let [first, second] = if cfg!(windows) { [temp, own] } else { [own, temp] };
        Scratch::new(&if suits_nvcc(&first) { first } else { second })
    }
}
