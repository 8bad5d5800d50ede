//! The file in which tuners keep their choices.
//!
//! Lines are only ever added, each in one write and with a checksum. So a reader needs no lock, and nothing
//! that is in the file is lost, whatever wrote it. Processes that measure take turns on `<file>.lock`.
//!
//! A line has these fields, with tabs between them. The last line that matches wins.
//!
//! | Field | Content |
//! |---|---|
//! | 1 | The line's version, which is `1`. A line of another version is skipped. |
//! | 2, 3 | The tuner's name, and the key's `Debug` text |
//! | 4 | The GPU's name and its number of multiprocessors |
//! | 5 | A hash of the modules' images, the candidates and `flush_l2` |
//! | 6, 7 | The best candidate's index, and its `Debug` text |
//! | 8 | A hash of the line before this field's tab |
//!
//! Hashes are 64-bit FNV-1a, in hexadecimal. In a field, a backslash, tab or line break is escaped as in Rust.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::device::Device;
use crate::module::Module;

/// The first field of a line. A later release may add lines of another version.
const VERSION: &str = "1";

/// All that a choice depends on.
pub(super) struct Question<'a> {
    pub tuner: &'a str,
    pub key: String,
    pub device: Device,
    pub modules: &'a [&'a Module],
    /// The candidates, and how they are measured.
    pub choices: String,
}

/// One question's place in a file.
pub(super) struct Store<'a> {
    path: &'a Path,
    /// The fields of its line before the answer.
    start: String,
}

impl<'a> Store<'a> {
    pub fn new(path: &'a Path, question: &Question) -> Self {
        let Question { tuner, key, device, modules, choices } = question;
        let images = modules.iter().flat_map(|module| module.images());
        let code = checksum(images.chain([choices.as_bytes()]));
        // The name alone does not tell the partitions of one GPU apart.
        let device = format!("{} ({} multiprocessors)", device.name, device.multiprocessors);
        let fields = [VERSION, tuner, key, &device, &code];
        Self { path, start: fields.map(|text| field(text) + "\t").concat() }
    }

    /// The index of the candidate that was chosen last.
    pub fn look_up(&self) -> Option<usize> {
        let bytes = fs::read(self.path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        text.trim_start_matches('\u{feff}').lines().rev().find_map(|line| {
            let (content, stated) = line.trim_end().rsplit_once('\t')?;
            let (index, _) = content.strip_prefix(&self.start)?.split_once('\t')?;
            index.parse().ok().filter(|_| stated == checksum([content.as_bytes()]))
        })
    }

    /// The error says why it could not.
    pub fn add(&self, index: usize, candidate: &str) -> Result<(), String> {
        let content = format!("{}{index}\t{}", self.start, field(candidate));
        let is_whole =
            fs::read(self.path).map_or(true, |old| old.last().is_none_or(|byte| *byte == b'\n'));
        let gap = if is_whole { "" } else { "\n" };
        let line = format!("{gap}{content}\t{}\n", checksum([content.as_bytes()]));
        let written = open(self.path).and_then(|mut file| file.write_all(line.as_bytes()));
        written.map_err(|cause| format!("could not write {}: {cause}", self.path.display()))
    }

    /// Waits until no other process measures for this file. The lock is on another file beside it, since on
    /// Windows it would keep readers out.
    pub fn lock(&self) -> Option<File> {
        let mut path = self.path.as_os_str().to_owned();
        path.push(".lock");
        open(path.as_ref()).ok().filter(|file| file.lock().is_ok())
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).read(true).append(true).open(path)
}

/// With no tab or line break in it.
fn field(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r")
}

/// 64-bit FNV-1a in hexadecimal. Unlike the standard library's hash, it is the same in every release.
fn checksum<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", parts.into_iter().flatten().fold(0xcbf2_9ce4_8422_2325, step))
}
