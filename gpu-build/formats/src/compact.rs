//! Removes blank lines, indentation and the source's line numbers from preprocessed C++, so that
//! an edit to comments or layout leaves no trace in it.

pub struct Compact {
    pub text: String,
    pub lines: LineMap,
}

/// What the line markers that remain say.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    /// Every marker says 1, so that a piece can be cut out and leave the rest as it was.
    Absent,
    /// Markers count the lines of code that remain. A [`LineMap`] turns such a dense line number
    /// into the source's.
    Dense,
}

/// Turns dense line numbers into the source's. The default map leaves every number as it is.
#[derive(Clone, Debug, Default)]
pub struct LineMap(Vec<Run>);

/// The start of a run of lines that are consecutive in the source too.
#[derive(Clone, Copy, Debug)]
struct Run {
    dense: u64,
    source: u64,
}

model::codec!(struct LineMap(runs));
model::codec!(struct Run { dense, source });

impl Compact {
    /// `None` if compacting the text could change what the program does.
    pub fn read(original: &str, numbering: Numbering) -> Option<Self> {
        if has_raw_string(original) || asks_for_its_place(original) {
            return None;
        }
        let mut text = String::with_capacity(original.len());
        let mut runs = Vec::new();
        let mut current_file = None;
        let mut dense = 1u64;
        let mut source = 1u64;
        let mut is_in_run = false;
        for line in original.split('\n') {
            let line = line.trim_ascii();
            if let Some(marker) = Marker::read(line) {
                // A marker within one file stands only for blank lines, so it is dropped.
                if current_file != Some(marker.file) {
                    current_file = Some(marker.file);
                    let number = if numbering == Numbering::Dense { dense } else { 1 };
                    let flag = if marker.file.is_system { " 3" } else { "" };
                    text += &format!("# {number} \"{}\"{flag}\n", marker.file.name);
                }
                source = marker.line.into();
                is_in_run = false;
                continue;
            }
            if line.is_empty() {
                is_in_run = false;
            } else {
                if !is_in_run {
                    runs.push(Run { dense, source });
                }
                is_in_run = true;
                text.push_str(line);
                text.push('\n');
                dense += 1;
            }
            source += 1;
        }
        Some(Self { text, lines: LineMap(runs) })
    }
}

/// Blank lines and indentation inside a raw string are part of its value.
fn has_raw_string(text: &str) -> bool {
    // With `/` in a word, a file name such as `"src/R"` is not taken for the start of a raw string.
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_' && c != '/';
    for (at, _) in text.match_indices("R\"") {
        let prefix = text[..at].rsplit(ends_word).next();
        if matches!(prefix, Some("" | "u8" | "u" | "U" | "L")) {
            return true;
        }
    }
    false
}

/// Whether the code uses a builtin that gives its own line or column.
fn asks_for_its_place(text: &str) -> bool {
    for (at, prefix) in text.match_indices("__builtin_") {
        let name = &text[at + prefix.len()..];
        if name.starts_with("LINE")
            || name.starts_with("COLUMN")
            || name.starts_with("source_location")
        {
            return true;
        }
    }
    false
}

/// A line such as `# 12 "file" 1 3`, which says where the next line comes from.
struct Marker<'a> {
    line: u32,
    file: File<'a>,
}

#[derive(Clone, Copy, PartialEq)]
struct File<'a> {
    name: &'a str,
    /// Whether the marker has the flag 3, which a system header gets.
    is_system: bool,
}

impl<'a> Marker<'a> {
    fn read(line: &'a str) -> Option<Self> {
        // This runs for every line, and a slice pattern needs no call in an unoptimised script.
        let [b'#', b' ', ..] = line.as_bytes() else { return None };
        let (number, rest) = line[2..].split_once(" \"")?;
        let (name, flags) = rest.rsplit_once('"')?;
        let file = File { name, is_system: flags.contains('3') };
        Some(Self { line: number.parse().ok()?, file })
    }
}

impl LineMap {
    pub fn source_line(&self, dense: u64) -> u64 {
        let started = self.0.partition_point(|run| run.dense <= dense);
        match self.0[..started].last() {
            Some(run) => run.source.saturating_add(dense - run.dense),
            None => dense,
        }
    }

    /// Puts the source's line numbers into a compiler's message, which writes a place as
    /// `file(12): …` or as `at line 12`.
    pub fn restore(&self, message: &str) -> String {
        let mut restored = String::new();
        let mut rest = message;
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (before, tail) = rest.split_at(start);
            let length = tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len());
            let (digits, after) = tail.split_at(length);
            let is_place =
                before.ends_with("at line ") || (before.ends_with('(') && after.starts_with("): "));
            restored += before;
            match digits.parse() {
                Ok(dense) if is_place => restored += &self.source_line(dense).to_string(),
                _ => restored += digits,
            }
            rest = after;
        }
        restored + rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_changes_the_map_and_not_the_text() {
        let read = |text| Compact::read(text, Numbering::Dense).unwrap();
        let tight = read("# 1 \"a.cu\"\na\n# 1 \"h.h\" 1 3\nh\n# 3 \"a.cu\" 2\nb\nc\n");
        let loose =
            read("# 5 \"a.cu\"\n a\n# 1 \"h.h\" 1 3\nh\n# 7 \"a.cu\" 2\n\nb\n# 40 \"a.cu\"\nc");
        assert_eq!(tight.text, "# 1 \"a.cu\"\na\n# 2 \"h.h\" 3\nh\n# 3 \"a.cu\"\nb\nc\n");
        assert_eq!(tight.text, loose.text);
        assert_eq!([1, 2, 3, 4].map(|line| loose.lines.source_line(line)), [5, 1, 8, 40]);
        assert_eq!(
            loose.lines.restore("a.cu(4): warning #3-D: f(4) at line 3 of a.cu"),
            "a.cu(40): warning #3-D: f(4) at line 8 of a.cu"
        );
        assert!(Compact::read("auto s = R\"(a\n\n b)\";", Numbering::Absent).is_none());
    }
}
