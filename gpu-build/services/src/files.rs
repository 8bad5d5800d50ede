//! Reading and writing files, with errors that name them.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use model::digest::Digest;
use model::error::{self, Result};

/// Far above what a compiler or rustc can take.
const MAX_FILE_BYTES: u64 = 4 << 30;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = path.metadata().map_err(error::io("read", path))?;
    // A pipe or a device might never end.
    if !file.is_file() {
        let problem = "it is not an ordinary file. Name a file, or give a folder to `dir`";
        return Err(error::in_source(path, problem));
    }
    if file.len() > MAX_FILE_BYTES {
        let problem = "it is larger than 4 GiB, the most that a build reads. Split it, or load it at run time";
        return Err(error::in_source(path, problem));
    }
    fs::read(path).map_err(error::io("read", path))
}

/// Reads as much of a file as [`check_encoding`] needs.
pub fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    read.map(|_| start).map_err(error::io("read", path))
}

/// Compilers read UTF-16 as noise, or as a file with no kernels.
pub fn check_encoding(path: &Path, text: &[u8]) -> Result<()> {
    // It starts with a byte-order mark, or every other byte is zero.
    if let [0xff, 0xfe, ..]
    | [0xfe, 0xff, ..]
    | [0, 1..=0xff, 0, ..]
    | [1..=0xff, 0, 1..=0xff, 0, ..] = text
    {
        let problem = "it is saved as UTF-16, which compilers do not read. Save it as UTF-8";
        return Err(error::in_source(path, problem));
    }
    Ok(())
}

/// Leaves a file alone if it already has this content, and never leaves half of one.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let same_length = fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64);
    if same_length && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    replace(path, bytes).map_err(error::io("write", path))
}

/// Writes under another name and then renames, so that a reader sees the old file or the new one.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let partial = folder.join(format!("{}.partial", unique_name()));
    let result = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
    if result.is_err() {
        let _ = fs::remove_file(&partial);
    }
    result
}

/// Waits until no other process holds the folder, and holds it until the result is dropped. It is
/// `None` where the file system has no locks.
#[cfg(not(windows))]
pub fn lock_folder(folder: &Path) -> Option<fs::File> {
    fs::create_dir_all(folder).ok()?;
    let file = fs::File::open(folder).ok()?;
    file.lock().ok().map(|()| file)
}

/// Windows cannot lock a folder. So this holds a file in it, which nobody else can open, and which
/// is gone when it is closed.
#[cfg(windows)]
pub fn lock_folder(folder: &Path) -> Option<fs::File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    /// A file that is being deleted is refused as a forbidden one is, but not for this many tries.
    const MOST_DENIALS: u32 = 10;

    fs::create_dir_all(folder).ok()?;
    let mut options = fs::File::options();
    options.create(true).append(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut denials = 0;
    while denials < MOST_DENIALS {
        match options.open(folder.join(".gpu-build-lock")) {
            Ok(file) => return Some(file),
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => denials = 0,
            Err(_) => denials += 1,
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    None
}

/// Resolves links, as `canonicalize` does, to a path that other programs can read. On Windows, that
/// function starts its result with `\\?\`.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok()
}

/// Removes the halves of files that killed builds left in this folder.
pub fn remove_abandoned(folder: &Path) {
    /// No write takes this long.
    const ABANDONED: Duration = Duration::from_secs(600);
    for file in entries(folder) {
        let name = file.file_name();
        let is_ours = name.to_string_lossy().strip_suffix(".partial").is_some_and(is_unique_name);
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_ours && age() > Some(ABANDONED) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// What can be read of a folder's entries. A missing folder has none.
pub fn entries(folder: &Path) -> Vec<fs::DirEntry> {
    folder.read_dir().into_iter().flatten().flatten().collect()
}

/// Lists the paths below a folder that match a glob, in the order of their names.
pub fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

/// Hashes the names in a folder.
pub fn listing(folder: &Path) -> Digest {
    let mut names = Vec::from_iter(entries(folder).iter().map(fs::DirEntry::file_name));
    names.sort_unstable();
    Digest::of(&Vec::from_iter(names.iter().map(|name| name.as_encoded_bytes())).join(&0))
}

fn is_unique_name(stem: &str) -> bool {
    stem.len() == 16 && stem.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}
