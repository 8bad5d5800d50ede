//! Reads the log that `library.c` writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use model::inputs::Inputs;

use crate::env::Env;

/// A program was started.
const PROGRAM: u8 = b'P';
/// A file was opened for reading.
const READ: u8 = b'R';
/// A file or folder was found, and perhaps not opened.
const FOUND: u8 = b'F';
/// A folder was listed.
const LISTED: u8 = b'L';
const ABSENT: u8 = b'A';
const WRITTEN: u8 = b'W';

/// These hold no files, only views of the kernel.
const VIRTUAL_FOLDERS: [&str; 3] = ["/proc/", "/sys/", "/dev/"];
/// Only a package manager writes here.
#[cfg(not(windows))]
const SYSTEM_FOLDERS: [&str; 11] = [
    "/bin",
    "/etc",
    "/lib",
    "/lib64",
    "/nix/store",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
];

/// Whether the path is in one of the system's folders, or in one of `installed`.
#[cfg(not(windows))]
pub fn is_system(path: &Path, installed: &[PathBuf]) -> bool {
    let text = path.to_string_lossy();
    let holds_it = |folder: &str| {
        text.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    SYSTEM_FOLDERS.into_iter().any(holds_it)
        || installed.iter().any(|folder| holds_it(&folder.to_string_lossy()))
}

/// A path has many spellings on Windows, and Visual Studio may be on any drive.
#[cfg(windows)]
pub fn is_system(path: &Path, installed: &[PathBuf]) -> bool {
    let spell = |path: &Path| path.join("").to_string_lossy().replace('/', "\\").to_lowercase();
    let text = spell(path);
    [r"\vc\tools\msvc\", r"\windows kits\"].iter().any(|folders| text.contains(folders))
        || installed.iter().any(|folder| text.starts_with(&spell(folder)))
}

/// The paths that one command and its child processes used.
pub struct Trace {
    records: Vec<Record>,
    /// Whether every path was Unicode, and so can be found again.
    pub is_readable: bool,
}

struct Record {
    kind: u8,
    program: String,
    path: String,
}

impl Trace {
    /// Leaves out what is in `scratch`, and the files that the tool wrote itself.
    pub(super) fn new(log: Vec<u8>, scratch: &Path) -> Self {
        let text = String::from_utf8_lossy(&log);
        let real_scratch = scratch.canonicalize().unwrap_or_else(|_| scratch.to_owned());
        let scratch = [scratch.to_string_lossy(), real_scratch.to_string_lossy()];
        let ignored = [&VIRTUAL_FOLDERS[..], &[&*scratch[0], &*scratch[1]]].concat();

        let mut records = Vec::new();
        let mut written = HashSet::new();
        let mut fields = text.split('\0');
        while let (Some(head), Some(path)) = (fields.next(), fields.next()) {
            let (Some(kind), Some(program)) = (head.bytes().next(), head.get(1..)) else {
                continue;
            };
            if kind == WRITTEN {
                written.insert(path);
            } else if !ignored.iter().any(|folder| path.starts_with(folder)) {
                records.push(Record { kind, program: program.to_owned(), path: path.to_owned() });
            }
        }
        records.retain(|record| !written.contains(&*record.path));
        let is_readable = !records.iter().any(|record| record.path.contains('\u{fffd}'));
        Self { records, is_readable }
    }

    /// Keeps what the programs with these names did.
    pub fn of_programs(mut self, is_wanted: &dyn Fn(&str) -> bool) -> Self {
        self.records.retain(|record| is_wanted(&record.program));
        self
    }

    /// The inputs, in the fields `others`, `searched`, `absent` and `probed`. `installed` are the
    /// folders of the toolkit, which count as the system's.
    pub fn inputs(&self, installed: &[PathBuf], env: &Env) -> Inputs {
        self.collect(installed, env, true)
    }

    /// As [`inputs`](Self::inputs), without the programs and what is the system's. The rest is the
    /// same on every machine, and is mostly empty.
    pub fn own_inputs(&self, installed: &[PathBuf], env: &Env) -> Inputs {
        self.collect(installed, env, false)
    }

    fn collect(&self, installed: &[PathBuf], env: &Env, keeps_tools: bool) -> Inputs {
        // Most records are of a header that some folder lacks. Comparing paths is slow, so this uses text.
        let program_folders = env.program_folders();
        let program_folders: HashSet<_> = program_folders
            .iter()
            .filter_map(|folder| Some(folder.to_str()?.trim_end_matches('/')))
            .collect();
        let programs: HashSet<_> =
            self.records.iter().filter(|one| one.kind == PROGRAM).map(|one| &one.path).collect();
        let mut inputs = Inputs::default();
        let mut seen = HashSet::new();
        let mut probed = HashSet::new();
        for Record { kind, path: text, .. } in &self.records {
            let path = Path::new(text);
            let is_system = is_system(path, installed);
            let is_tool = is_system || programs.contains(text);
            if (is_tool && !keeps_tools) || !seen.insert((kind, text)) {
                continue;
            }
            // The search for a program depends on `PATH`. The program that it found counts instead.
            let folder = &text[..text.rfind('/').unwrap_or(0)];
            match *kind {
                ABSENT if is_system => _ = probed.insert(folder),
                FOUND | LISTED if is_system => {}
                ABSENT | FOUND if program_folders.contains(folder) => {}
                ABSENT => _ = inputs.absent.insert(env.shorten(path)),
                LISTED => _ = inputs.searched.insert(env.shorten(path)),
                PROGRAM | READ | FOUND if path.is_file() => {
                    inputs.others.insert(env.shorten(path));
                }
                _ => {}
            }
        }
        for folder in probed {
            let existing = Path::new(folder).ancestors().find(|folder| folder.is_dir());
            inputs.probed.extend(existing.map(Path::to_owned));
        }
        inputs
    }
}
