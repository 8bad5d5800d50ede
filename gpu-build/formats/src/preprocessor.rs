//! Reads what a run of the preprocessor says of itself: the folders that it searched, and
//! whether it looked at the clock.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::search;

/// How the strings of `__TIME__`, `__TIMESTAMP__` and `__DATE__` end. `0` stands for any digit, `a`
/// for any lower-case letter, and `?` for any byte.
const CLOCK_PATTERNS: [&[u8]; 3] = [b"00:00:00", b"00:00:00 0000", b"aa ?0 0000"];

/// Whether a string in the text ends as `__TIME__`, `__DATE__` and `__TIMESTAMP__` do.
pub fn tells_the_time(bytes: &[u8]) -> bool {
    let mut quote = search::next(bytes, 0, b'"');
    while quote < bytes.len() {
        // A string that a macro has quoted again ends in `\"`.
        let mut end = quote;
        while end > 0 && bytes[end - 1] == b'\\' {
            end -= 1;
        }
        let ends_in_digit = end > 0 && bytes[end - 1].is_ascii_digit();
        if ends_in_digit && CLOCK_PATTERNS.iter().any(|pattern| ends_like(&bytes[..end], pattern)) {
            return true;
        }
        quote = search::next(bytes, quote + 1, b'"');
    }
    false
}

fn ends_like(text: &[u8], pattern: &[u8]) -> bool {
    let Some(start) = text.len().checked_sub(pattern.len()) else { return false };
    text[start..].iter().zip(pattern).all(|(byte, wanted)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_lowercase(),
        b'?' => true,
        literal => byte == literal,
    })
}

/// A preprocessor's messages, with what its `-v` added taken apart from them.
#[derive(Debug, Default)]
pub struct Verbose {
    /// The folders that it searches for headers, including those that do not exist.
    pub folders: Vec<PathBuf>,
    pub messages: String,
}

impl Verbose {
    /// Reads the output of gcc or clang, which use the same words if the locale is `C`.
    pub fn read(stderr: &str) -> Self {
        let mut this = Self::default();
        let mut is_in_list = false;
        for line in stderr.lines() {
            if let Some(quoted) = line.strip_prefix("ignoring nonexistent directory ") {
                this.folders.push(quoted.trim_matches('"').into());
            } else if line.starts_with("#include ") && line.ends_with("search starts here:") {
                is_in_list = true;
            } else if line == "End of search list." {
                is_in_list = false;
            } else if is_in_list {
                this.folders.extend(line.strip_prefix(' ').map(PathBuf::from));
            } else if !Self::is_remark(line) {
                this.messages += line;
                this.messages.push('\n');
            }
        }
        this
    }

    /// Whether `-v` added the line, although it names no folder to search.
    fn is_remark(line: &str) -> bool {
        line.starts_with("ignoring duplicate directory ")
            || line.starts_with("  as it is a non-system ")
            || line.starts_with("clang -cc1 version ")
    }
}

/// Everything between quotes or angle brackets on the directives of a source, with no regard to
/// conditions or macros. A name that is not really a header is harmless: it is only one more
/// place to check for changes.
pub fn possible_header_names(text: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut is_continued = false;
    for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        let is_directive = is_continued || line.trim_start().starts_with('#');
        is_continued = is_directive && line.ends_with('\\');
        if is_directive {
            let quoted = line.split('"').skip(1).step_by(2);
            let bracketed =
                line.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
            names.extend(quoted.chain(bracketed).filter(|name| could_be_file_name(name)));
        }
    }
    names
}

fn could_be_file_name(name: &str) -> bool {
    !name.is_empty() && name.trim() == name && !name.contains('\0')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_the_clock_s_macros_is_seen_also_when_quoted_again() {
        for text in [r#""07:05:09""#, r#""Dec  6 2026""#, r#""\"Sat Dec 26 07:05:09 2026\"""#] {
            assert!(tells_the_time(text.as_bytes()), "{text}");
        }
        assert!(!tells_the_time(br#"f("%H:%M:%S", "2026", "")"#));
    }

    #[test]
    fn the_search_list_is_taken_out_of_the_messages() {
        let verbose = Verbose::read(
            "ignoring duplicate directory \"a\"\nignoring nonexistent directory \"gone\"\n\
             #include \"...\" search starts here:\n#include <...> search starts here:\n a\n /b c\n\
             End of search list.\nk.cu:1: warning\n",
        );
        assert_eq!(verbose.folders, ["gone", "a", "/b c"].map(PathBuf::from));
        assert_eq!(verbose.messages, "k.cu:1: warning\n");
    }

    #[test]
    fn names_come_from_any_directive() {
        let text = "#include <a/b.h>\r\n# if HAS(\"../c.h\") && \\\n HAS(<d>)\nf(\"e\");\n#if x < y && y > z";
        assert_eq!(possible_header_names(text), ["../c.h", "a/b.h", "d"].into());
    }
}
