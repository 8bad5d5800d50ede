//! Folders for temporary files.

use std::fs;
use std::path::{Path, PathBuf};

use model::error::{self, Result};

use crate::files::{read, unique_name};

/// A new folder that is removed, with its content, on drop.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(parent: &Path) -> Result<Self> {
        let path = parent.join(format!("gpu-build-{}", unique_name()));
        let made = fs::create_dir_all(parent).and_then(|()| fs::create_dir(&path));
        made.map_err(error::io("create", &path))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::write(&path, bytes).map_err(error::io("write", &path))?;
        Ok(path)
    }

    /// Makes an empty file for a tool's standard output, which is cheaper than a pipe for megabytes.
    pub fn create(&self, name: &str) -> Result<fs::File> {
        let path = self.0.join(name);
        fs::File::create(&path).map_err(error::io("create", &path))
    }

    /// Gives the copy's name, which is the file's own.
    pub fn copy(&self, file: &Path) -> Result<String> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.write(&name, read(file)?)?;
        Ok(name)
    }

    /// Fails if the disk lacks the room that a compiler's temporary files take.
    pub fn check_room(&self) -> Result<()> {
        let written = fs::write(self.0.join("room"), vec![0; 8 << 20]);
        written.map_err(error::io("write to", self.0.parent().unwrap_or(&self.0)))
    }

    /// PTX, a fatbin or an object. A tool may succeed and leave half of one, which must never be cached.
    pub fn read_code(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.read(name)?;
        if formats::is_cut_short(&bytes) {
            let problem =
                "a compiler's output is cut short. Check that the disk has room, and build again";
            return Err(error::in_source(&self.0.join(name), problem));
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
