//! Reading and writing files, with errors that name them, and scratch folders.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crate::error::{Error, Result};
use crate::formats;

/// Far above what a compiler or rustc can take.
const MAX_FILE_BYTES: u64 = 4 << 30;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let file = path.metadata().map_err(Error::io("read", path))?;
    // A pipe or a device might never end.
    if !file.is_file() {
        return Err(Error::in_source(
            path,
            "it is not an ordinary file. Name a file, or give a folder to `dir`",
        ));
    }
    if file.len() > MAX_FILE_BYTES {
        return Err(Error::in_source(
            path,
            "it is larger than 4 GiB, the most that a build reads. Split it, or load it at run time",
        ));
    }
    fs::read(path).map_err(Error::io("read", path))
}

/// Compilers read UTF-16 as noise, or as a file with no kernels.
pub(crate) fn check_encoding(path: &Path, text: &[u8]) -> Result<()> {
    if let [0xff, 0xfe, ..]
    | [0xfe, 0xff, ..]
    | [0, 1..=0xff, 0, ..]
    | [1..=0xff, 0, 1..=0xff, 0, ..] = text
    {
        return Err(Error::in_source(
            path,
            "it is saved as UTF-16, which compilers do not read. Save it as UTF-8",
        ));
    }
    Ok(())
}

/// Leaves a file alone if it already has this content, and never leaves half of one.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let same_length = fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64);
    if same_length && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    replace(path, bytes).map_err(Error::io("write", path))
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let partial = folder.join(format!("{}.partial", unique_name()));
    let result = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
    if result.is_err() {
        let _ = fs::remove_file(&partial);
    }
    result
}

/// Removes the halves of files that killed builds left in this folder.
pub(crate) fn remove_abandoned(folder: &Path) {
    /// No write takes this long.
    const ABANDONED: Duration = Duration::from_secs(600);
    for file in folder.read_dir().into_iter().flatten().flatten() {
        let is_unique_name =
            |stem: &str| stem.len() == 16 && stem.bytes().all(|b| b.is_ascii_hexdigit());
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        if file.file_name().to_string_lossy().strip_suffix(".partial").is_some_and(is_unique_name)
            && age() > Some(ABANDONED)
        {
            let _ = fs::remove_file(file.path());
        }
    }
}

fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// A new folder that is removed, with its content, on drop.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn new(parent: &Path) -> Result<Self> {
        let path = parent.join(format!("gpu-build-{}", unique_name()));
        let made = fs::create_dir_all(parent).and_then(|()| fs::create_dir(&path));
        made.map_err(Error::io("create", &path))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::write(&path, bytes).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    /// Gives the copy's name, which is the file's own.
    pub fn copy(&self, file: &Path) -> Result<String> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.write(&name, read(file)?).map(|_| name)
    }

    /// Fails if the disk lacks the room that a compiler's temporary files take.
    pub fn check_room(&self) -> Result<()> {
        let written = fs::write(self.0.join("room"), vec![0; 8 << 20]);
        written.map_err(Error::io("write to", self.0.parent().unwrap_or(&self.0)))
    }

    /// PTX, a fatbin or an object. A tool may succeed and leave half of one, which must never be cached.
    pub fn read_code(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.read(name)?;
        if formats::is_cut_short(&bytes) {
            return Err(Error::in_source(
                &self.0.join(name),
                "a compiler's output is cut short. Check that the disk has room, and build again",
            ));
        }
        Ok(bytes)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        read(&self.0.join(name))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
