//! Tells whether two preprocessed texts have the same code from some of their files, however the
//! preprocessor has spaced it.

use model::digest::Digest;

use crate::literal::{self, is_in_word};
use crate::marker::markers;
use crate::search;

/// A digest of the code from the files that `is_counted` accepts, and of the lines that it is on.
pub fn of_files(text: &str, is_counted: &dyn Fn(&str) -> bool) -> Digest {
    let markers = markers(text);
    let mut code = Vec::new();
    let mut file = "";
    let mut is_file_counted = true;
    // Of the last code that was added. gcc breaks a line around what comes from a system header's macro.
    let mut place = ("", 0);
    for (index, (own_line, marker)) in markers.iter().enumerate() {
        if marker.file.name != file {
            file = marker.file.name;
            is_file_counted = is_counted(file);
        }
        if !is_file_counted {
            continue;
        }
        let end = markers.get(index + 1).map_or(text.len(), |(next, _)| next.start);
        let mut start = own_line.end + 1;
        let mut number = marker.line;
        while start < end {
            let line_end = search::next(text.as_bytes(), start, b'\n');
            let line = text[start..line_end].trim_ascii_start();
            if !line.is_empty() {
                if place.0 != file {
                    code.extend_from_slice(file.as_bytes());
                }
                if place != (file, number) {
                    code.extend_from_slice(&number.to_le_bytes());
                    place = (file, number);
                }
                add_without_blanks(line, &mut code);
            }
            start = line_end + 1;
            number += 1;
        }
    }
    Digest::of(&code)
}

/// Those in literals and between words stay.
fn add_without_blanks(line: &str, code: &mut Vec<u8>) {
    let bytes = line.as_bytes();
    let length = bytes.len();
    let mut at = 0;
    while at < length {
        let start = at;
        while at < length && bytes[at] != b' ' {
            at = match bytes[at] {
                b'"' | b'\'' => literal::skip(line, at).unwrap_or(length),
                _ => at + 1,
            };
        }
        if is_in_word(bytes[start]) && code.last().is_some_and(|last| is_in_word(*last)) {
            code.push(b' ');
        }
        code.extend_from_slice(&bytes[start..at]);
        while at < length && bytes[at] == b' ' {
            at += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(code: &str) -> Digest {
        of_files(&format!("# 1 \"a.cu\"\n{code}\n"), &|file| file != "toolkit.h")
    }

    #[test]
    fn spacing_and_other_files_do_not_count() {
        let broken = "long\n# 1 \"a.cu\" 3\n  int *\n# 1 \"a.cu\"\n p;\n# 1 \"toolkit.h\"\nother";
        assert_eq!(of("long int* p;"), of(broken));
    }

    #[test]
    fn words_literals_and_lines_do() {
        assert_ne!(of("long int p;"), of("longint p;"));
        assert_ne!(of("f(\"a, b\");"), of("f(\"a,b\");"));
        assert_ne!(of("int p;"), of("\nint p;"));
    }
}
