//! Line markers, with which preprocessed text says where its lines come from.

use std::ops::Range;

use crate::search;

/// A line such as `# 12 "file" 1 3`, which is about the line after it.
#[derive(Clone, Copy)]
pub(crate) struct Marker<'a> {
    pub line: u64,
    pub file: File<'a>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct File<'a> {
    /// With C's escapes.
    pub name: &'a str,
    /// Whether the marker has the flag 3, which a system header gets.
    pub is_system: bool,
}

impl<'a> Marker<'a> {
    /// A text has some hundred thousand, so this walks the bytes itself.
    pub fn read(line: &'a str) -> Option<Self> {
        let bytes = line.as_bytes();
        let [b'#', b' ', b'0'..=b'9', ..] = bytes else { return None };
        let length = bytes.len();
        let mut number = 0u64;
        let mut at = "# ".len();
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
pub(crate) fn markers(text: &str) -> Vec<(Range<usize>, Marker<'_>)> {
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
