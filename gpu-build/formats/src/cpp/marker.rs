//! Line markers, with which preprocessed text says where its lines come from.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use crate::search;

/// A line such as `# 12 "file" 1 3`, which is about the line after it. MSVC starts it with `#line`, and
/// NVRTC's listing with `L`.
#[derive(Clone, Copy)]
pub struct Marker<'a> {
    pub line: u64,
    pub file: File<'a>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct File<'a> {
    /// With C's escapes.
    pub name: &'a str,
    /// Whether the marker has the flag 3, which a system header gets.
    pub is_system: bool,
}

impl File<'_> {
    pub fn path(&self) -> String {
        crate::unescape(self.name.as_bytes())
    }
}

impl<'a> Marker<'a> {
    /// A text has some hundred thousand, so this walks the bytes itself.
    pub fn read(line: &'a str) -> Option<Self> {
        let bytes = line.as_bytes();
        let mut at = match bytes {
            [b'#' | b'L', b' ', b'0'..=b'9', ..] => "# ".len(),
            [b'#', b'l', b'i', b'n', b'e', b' ', ..] => "#line ".len(),
            _ => return None,
        };
        let length = bytes.len();
        let mut number = 0u64;
        while at < length && bytes[at].is_ascii_digit() && number <= u32::MAX as u64 {
            number = number * 10 + (bytes[at] - b'0') as u64;
            at += 1;
        }
        let start = at + " \"".len();
        if start >= length || bytes[at] != b' ' || bytes[at + 1] != b'"' {
            return None;
        }
        let mut end = length - 1;
        let mut is_system = false;
        while end >= start && bytes[end] != b'"' {
            is_system |= bytes[end] == b'3';
            end -= 1;
        }
        Some(Self { line: number, file: File { name: line.get(start..end)?, is_system } })
    }
}

/// Each marker of a text, with the range of its line.
pub fn markers(text: &str) -> Vec<(Range<usize>, Marker<'_>)> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut start = search::next(bytes, 0, b'#');
    while start < bytes.len() {
        let end = search::next(bytes, start, b'\n');
        if (start == 0 || bytes[start - 1] == b'\n')
            && let Some(marker) = Marker::read(&text[start..end])
        {
            found.push((start..end, marker));
        }
        start = search::next(bytes, end, b'#');
    }
    found
}

/// The file that a position is in, by the last marker before it.
pub fn file_at(text: &str, at: usize) -> Option<File<'_>> {
    Some(place_at(text, at)?.0)
}

/// The file and the line that a position is in.
pub fn place_at(text: &str, mut at: usize) -> Option<(File<'_>, u64)> {
    let bytes = text.as_bytes();
    let mut line_ends = 0u64;
    while at > 0 {
        at -= 1;
        line_ends += (bytes[at] == b'\n') as u64;
        if bytes[at] == b'#'
            && (at == 0 || bytes[at - 1] == b'\n')
            && let Some(marker) = Marker::read(&text[at..search::next(bytes, at, b'\n')])
        {
            return Some((marker.file, marker.line + line_ends.saturating_sub(1)));
        }
    }
    None
}

/// Each file whose first line the text has a marker for.
pub fn files_entered(text: &[u8]) -> BTreeSet<PathBuf> {
    // A header may be entered many times, and strings are faster to compare than paths.
    let mut names = BTreeSet::new();
    for at in search::positions(text, " 1 \"") {
        let start =
            text[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |before| before + 1);
        let line = String::from_utf8_lossy(&text[start..search::next(text, at, b'\n')]);
        let marker = Marker::read(&line).filter(|marker| marker.line == 1);
        names.extend(marker.map(|marker| marker.file.name.to_owned()));
    }
    let mut files = BTreeSet::new();
    for name in &names {
        // Spellings such as `a/b` and `a//b` are one path, for which the last in order is kept.
        files.replace(PathBuf::from(crate::unescape(name.as_bytes())));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_file_enters_it() {
        let text = "# 1 \"a b.cu\"\n# 1 \"c\\\\d.h\" 1 3\n# 21 \"e.h\"\n#line 1 \"f.h\"\nL 1 \"g.h\" 1\n#pragma x 1 \"h\"";
        assert_eq!(
            files_entered(text.as_bytes()),
            ["a b.cu", "c\\d.h", "f.h", "g.h"].map(PathBuf::from).into()
        );
    }
}
