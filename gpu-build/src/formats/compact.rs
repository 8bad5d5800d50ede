//! Preprocessed C++ without blank lines, indentation and the source's line numbers, so that
//! comments and layout leave no trace in it.

use serde::{Deserialize, Serialize};

pub(crate) struct Compact {
    pub text: String,
    pub lines: LineMap,
}

/// What the line markers that remain say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Numbering {
    /// Always 1, so that a piece can be cut out and leave the rest as it was.
    Absent,
    /// The line's place in the text, from which a [`LineMap`] gives the source's.
    Dense,
}

/// The first dense line of each run of consecutive ones, with its line in the source. Without any,
/// each line is itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LineMap(Vec<(u64, u64)>);

impl Compact {
    /// `None` where the program could tell the difference.
    pub fn read(original: &str, numbering: Numbering) -> Option<Self> {
        let has_raw_string = original.match_indices("R\"").any(|(at, _)| {
            let word = original[..at]
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '/')
                .next();
            matches!(word, Some("" | "u8" | "u" | "U" | "L"))
        });
        let asks_for_place = original.split("__builtin_").skip(1).any(|rest| {
            ["LINE", "COLUMN", "source_location"].iter().any(|name| rest.starts_with(name))
        });
        if has_raw_string || asks_for_place {
            return None;
        }
        let mut text = String::with_capacity(original.len());
        let mut runs = Vec::new();
        let (mut place, mut dense, mut source, mut is_in_run) = (None, 1u64, 1u64, false);
        for line in original.split('\n') {
            let line = line.trim_ascii();
            if let Some((number, file, is_system)) = marker(line) {
                if place != Some((file, is_system)) {
                    place = Some((file, is_system));
                    let first = if numbering == Numbering::Dense { dense } else { 1 };
                    let flag = if is_system { " 3" } else { "" };
                    text += &format!("# {first} \"{file}\"{flag}\n");
                }
                (source, is_in_run) = (number.into(), false);
                continue;
            }
            if !line.is_empty() {
                if !is_in_run {
                    runs.push((dense, source));
                }
                text.push_str(line);
                text.push('\n');
                dense += 1;
            }
            (source, is_in_run) = (source + 1, !line.is_empty());
        }
        Some(Self { text, lines: LineMap(runs) })
    }
}

/// `# 12 "file" 1 3`, where the flag 3 marks a system header.
fn marker(line: &str) -> Option<(u32, &str, bool)> {
    let [b'#', b' ', ..] = line.as_bytes() else { return None };
    let (number, rest) = line[2..].split_once(" \"")?;
    let (file, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, file, flags.contains('3')))
}

impl LineMap {
    pub fn source_line(&self, dense: u64) -> u64 {
        let before = &self.0[..self.0.partition_point(|(first, _)| *first <= dense)];
        before.last().map_or(dense, |(first, source)| source.saturating_add(dense - first))
    }

    /// A compiler's message, whose places are `file(12): …` and `at line 12`.
    pub fn restore(&self, message: &str) -> String {
        let mut restored = String::new();
        let mut rest = message;
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (before, tail) = rest.split_at(start);
            let (digits, after) =
                tail.split_at(tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len()));
            let is_place =
                before.ends_with("at line ") || (before.ends_with('(') && after.starts_with("): "));
            restored += before;
            restored += &match digits.parse() {
                Ok(dense) if is_place => self.source_line(dense).to_string(),
                _ => digits.to_owned(),
            };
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
