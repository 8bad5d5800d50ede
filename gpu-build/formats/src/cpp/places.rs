//! Maps the files and lines of a compact text to those of the source.

/// A file's folder is named by this and a number. The compiler knows some headers by their own names.
const FILE_PREFIX: &str = "gpu-build-file-";

/// Turns the places in a compact text into the source's. The default leaves every place as it is.
#[derive(Clone, Debug, Default)]
pub struct Places {
    runs: Vec<Run>,
    /// By their numbers.
    files: Vec<String>,
}

/// The start of a run of lines that are consecutive in the source too.
#[derive(Clone, Copy, Debug)]
struct Run {
    dense: u64,
    source: u64,
}

model::codec!(struct Places { runs, files });
model::codec!(struct Run { dense, source });

impl Places {
    /// Notes that this dense line, and those that follow it, come from this line of the source on.
    pub(super) fn start_run(&mut self, dense: u64, source: u64) {
        self.runs.push(Run { dense, source });
    }

    /// Gives the name that the file has in the compact text.
    pub(super) fn add_file(&mut self, path: String) -> String {
        let name = format!("{FILE_PREFIX}{}/{}", self.files.len(), own_name(&path));
        self.files.push(path);
        name
    }

    pub fn source_line(&self, dense: u64) -> u64 {
        let started = self.runs.partition_point(|run| run.dense <= dense);
        match self.runs[..started].last() {
            Some(run) => run.source.saturating_add(dense - run.dense),
            None => dense,
        }
    }

    /// For a name in a compiler's output, which may have put its working folder in front.
    pub fn source_file<'a>(&'a self, name: &'a str) -> &'a str {
        let file = || self.file(name.rsplit_once(FILE_PREFIX)?.1.split_once('/')?.0);
        file().unwrap_or(name)
    }

    fn file(&self, number: &str) -> Option<&str> {
        Some(self.files.get(number.parse::<usize>().ok()?)?)
    }

    pub fn rename_files(&mut self, rename: &dyn Fn(&str) -> String) {
        for file in &mut self.files {
            *file = rename(file);
        }
    }

    /// Puts the source's places into a compiler's message, which writes a place as `file(12)`, as
    /// `file:12` or as `at line 12`.
    pub fn restore(&self, message: &str) -> String {
        let mut restored = String::new();
        let mut rest = message;
        let mut follows_file = false;
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (before, tail) = rest.split_at(start);
            let length = tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len());
            let (digits, mut after) = tail.split_at(length);
            let is_line =
                before.ends_with("at line ") || (follows_file && matches!(before, "(" | ":"));
            let file = before.strip_suffix(FILE_PREFIX).zip(self.file(digits));
            follows_file = file.is_some();
            match (file, digits.parse()) {
                (Some((before, file)), _) => {
                    restored += &format!("{before}{file}");
                    after = after.strip_prefix(&format!("/{}", own_name(file))).unwrap_or(after);
                }
                (_, Ok(dense)) if is_line => {
                    restored += &format!("{before}{}", self.source_line(dense));
                }
                _ => restored += &rest[..start + length],
            }
            rest = after;
        }
        restored + rest
    }
}

/// The file's name without its folder, or `file` if a compiler would write it with escapes.
fn own_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or_default();
    if model::text::is_made_of(name, "_.+-") { name } else { "file" }
}
