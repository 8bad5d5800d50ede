//! Removes blank lines, indentation, line numbers and folders from preprocessed C++. What is left
//! is the same after an edit to comments or layout, and wherever the sources and the toolkit are.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::marker::{File, Marker, markers};
use super::places::Places;
use super::token_end;
use crate::search;

/// Newer releases of glibc have this in `assert`, where older ones have `__FILE__, __LINE__`.
const PLACE_OF_ASSERT: &str = "__builtin_FILE (), __builtin_LINE (),";
const AFTER_PLACE: &str = " __extension__ __PRETTY_FUNCTION__";

/// Its markers count the lines of code that remain, which are called dense lines.
pub struct Compact {
    pub text: String,
    pub places: Places,
}

impl Compact {
    /// `None` if the program could tell the difference. `file_macro` gives what `__FILE__` is in a file.
    pub fn read(original: &str, file_macro: &dyn Fn(&str) -> String) -> Option<Self> {
        let original = &*with_places_of_asserts(original, file_macro);
        if asks_for_its_place(original) {
            return None;
        }
        let bytes = original.as_bytes();
        let length = bytes.len();
        let mut writer = Writer { text: Vec::with_capacity(length), ..Writer::default() };
        let mut raw_quotes = search::positions(original, "R\"").into_iter();
        let mut raw_quote = raw_quotes.next().unwrap_or(length);
        let mut start = 0;
        // This runs for every line, unoptimised, so it makes as few calls as it can.
        while start < length {
            while start < length && matches!(bytes[start], b' ' | b'\t' | b'\r') {
                start += 1;
            }
            if start == length || bytes[start] == b'\n' {
                writer.line += 1;
                writer.is_in_run = false;
                start += 1;
                continue;
            }
            let mut end = search::next(bytes, start, b'\n');
            let mut height = 1;
            if raw_quote < end {
                // Blank lines and indentation inside a raw string are part of its value.
                end = end_of_line_outside_strings(original, start)?;
                height += original[start..end].matches('\n').count() as u64;
                raw_quote = raw_quotes.find(|quote| *quote > end).unwrap_or(length);
            }
            let next_start = end + 1;
            while matches!(bytes[end - 1], b' ' | b'\t' | b'\r') {
                end -= 1;
            }
            match if bytes[start] == b'#' { Marker::read(&original[start..end]) } else { None } {
                Some(marker) => writer.add_marker(marker),
                None => writer.add_code(&bytes[start..end], height),
            }
            start = next_start;
        }
        Some(Self { text: String::from_utf8(writer.text).ok()?, places: writer.places })
    }
}

#[derive(Default)]
struct Writer<'a> {
    text: Vec<u8>,
    places: Places,
    /// What each file is called in `text`, by its name in the original.
    names: BTreeMap<&'a str, String>,
    /// The file and line that the next line of the original comes from.
    file: File<'a>,
    line: u64,
    /// The file that the last marker in `text` names.
    written_file: File<'a>,
    written_lines: u64,
    is_in_run: bool,
}

impl<'a> Writer<'a> {
    fn add_marker(&mut self, marker: Marker<'a>) {
        self.file = marker.file;
        self.line = marker.line;
        self.is_in_run = false;
        // The first marker names the source itself, for which the compiler has other warnings.
        if self.text.is_empty() {
            self.write_marker();
        }
    }

    /// `height` is how many lines of the original it takes.
    fn add_code(&mut self, code: &[u8], height: u64) {
        if !self.is_in_run {
            self.places.start_run(self.written_lines + 1, self.line);
            self.is_in_run = true;
            if self.file != self.written_file {
                self.write_marker();
            }
        }
        self.text.extend_from_slice(code);
        self.text.push(b'\n');
        self.line += height;
        self.written_lines += height;
    }

    fn write_marker(&mut self) {
        self.written_file = self.file;
        let name = self.names.entry(self.file.name);
        let name = name.or_insert_with(|| self.places.add_file(self.file.path()));
        let flag = if self.file.is_system { " 3" } else { "" };
        let dense = self.written_lines + 1;
        self.text.extend_from_slice(format!("# {dense} \"{name}\"{flag}\n").as_bytes());
    }
}

/// The first line break after the start of a line that is not in a raw string. `None` if a raw string
/// is never closed.
fn end_of_line_outside_strings(text: &str, mut at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    while at < bytes.len() && bytes[at] != b'\n' {
        at = token_end(text, at)?;
    }
    Some(at)
}

/// Writes out the file and the line that the compiler would give each `assert`.
fn with_places_of_asserts<'a>(text: &'a str, file_macro: &dyn Fn(&str) -> String) -> Cow<'a, str> {
    let asserts = search::positions(text, &format!("{PLACE_OF_ASSERT}{AFTER_PLACE}"));
    if asserts.is_empty() {
        return text.into();
    }
    let markers = markers(text);
    let mut written = String::with_capacity(text.len());
    let mut done = 0;
    for at in asserts {
        let above = markers.partition_point(|(line, _)| line.end < at);
        let Some((line, marker)) = markers[..above].last() else { continue };
        // One that a macro has turned into a string is no call.
        if is_in_literal(text, line.end, at) {
            continue;
        }
        let number = marker.line + text[line.end + 1..at].matches('\n').count() as u64;
        written += &text[done..at];
        written += &format!("\"{}\", {number},", file_macro(marker.file.name));
        done = at + PLACE_OF_ASSERT.len();
    }
    (written + &text[done..]).into()
}

/// `start` is an earlier position that is outside all literals.
fn is_in_literal(text: &str, mut start: usize, at: usize) -> bool {
    while start < at {
        start = token_end(text, start).unwrap_or(usize::MAX);
    }
    start != at
}

/// Whether the code uses a builtin that gives its own file, line or column.
fn asks_for_its_place(text: &str) -> bool {
    const BUILTIN: &str = "__builtin_";
    const NAMES: [&str; 4] = ["LINE", "FILE", "COLUMN", "source_location"];
    let is_place =
        |at: usize| NAMES.iter().any(|name| text[at + BUILTIN.len()..].starts_with(name));
    search::positions(text, BUILTIN).into_iter().any(is_place)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE_PREFIX: &str = "gpu-build-file-";

    fn read(text: &str) -> Option<Compact> {
        Compact::read(text, &|file| file.replace("/toolkit", "CUDA"))
    }

    #[test]
    fn an_assert_keeps_its_place() {
        let call = format!("fail(\"x\", {PLACE_OF_ASSERT}{AFTER_PLACE});");
        let compact = read(&format!("# 7 \"/toolkit/a.h\" 3\n\n\n{call}")).unwrap();
        assert!(
            compact.text.contains("fail(\"x\", \"CUDA/a.h\", 9, __extension__"),
            "{}",
            compact.text
        );
        assert!(read(&format!("# 1 \"a\"\nf(\"{PLACE_OF_ASSERT}{AFTER_PLACE}\");")).is_none());
    }

    #[test]
    fn layout_and_folders_change_the_places_and_not_the_text() {
        let read = |text| read(text).unwrap();
        let tight = read("# 1 \"a.cu\"\na\n# 1 \"h.h\" 1 3\nh\n# 3 \"a.cu\" 2\nb\nc\n");
        let loose = read(
            "# 5 \"a.cu\"\n a\n# 1 \"empty.h\"\n# 1 \"/x/h.h\" 1 3\nh\n# 7 \"a.cu\" 2\n\nb\n\
             # 40 \"a.cu\"\nc",
        );
        assert_eq!(
            tight.text.replace(FILE_PREFIX, "f"),
            "# 1 \"f0/a.cu\"\na\n# 2 \"f1/h.h\" 3\nh\n# 3 \"f0/a.cu\"\nb\nc\n"
        );
        assert_eq!(tight.text, loose.text);
        assert_eq!([1, 2, 3, 4].map(|line| loose.places.source_line(line)), [5, 1, 8, 40]);
        let message = "@0/a.cu(4): warning #3-D: f(4) at line 2 of @1/h.h\n@0/a.cu:3:3: note";
        assert_eq!(
            loose.places.restore(&message.replace('@', FILE_PREFIX)),
            "a.cu(40): warning #3-D: f(4) at line 1 of /x/h.h\na.cu:8:3: note"
        );
    }

    #[test]
    fn a_raw_string_is_kept_as_it_is() {
        let raw = "f('\"', \"R\", u8R\"x(a \n\n# 9 \"b\"\n )\" )x\");";
        let compact = read(&format!("# 1 \"a.cu\"\n {raw}\n\n g();")).unwrap();
        assert!(compact.text.ends_with(&format!("\n{raw}\ng();\n")), "{}", compact.text);
        assert_eq!(compact.places.source_line(5), 6);
        assert!(read("int line = __builtin_LINE();").is_none());
    }
}
