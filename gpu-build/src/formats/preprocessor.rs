//! What a run of the preprocessor says of itself: the files that it entered, the folders that it
//! searched, and whether it looked at the clock.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// Each file that the output starts on: `# 1 "file"`, MSVC's `#line 1 "file"`, or `L 1 "file"` in
/// NVRTC's listing.
pub(crate) fn files_entered(text: &str) -> BTreeSet<PathBuf> {
    let names = text.split('\n').filter_map(|line| {
        let (marker, name) = match line.as_bytes() {
            [b'#' | b'L', ..] => line.split_once(" 1 \"")?,
            _ => return None,
        };
        matches!(marker, "#" | "#line" | "L").then_some(name.rsplit_once('"')?.0)
    });
    let names: BTreeSet<_> = names.collect();
    names.into_iter().map(|name| super::unescape(name.as_bytes()).into()).collect()
}

/// Whether a string ends as `__TIME__`, `__DATE__` and `__TIMESTAMP__` do.
pub(crate) fn tells_the_time(text: &str) -> bool {
    const SHAPES: [&[u8]; 3] = [b"00:00:00", b"00:00:00 0000", b"aa ?0 0000"];
    let fits = |(byte, shape): (&u8, &u8)| match shape {
        b'0' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_lowercase(),
        b'?' => true,
        _ => byte == shape,
    };
    text.split('"').any(|piece| {
        let piece = piece.trim_end_matches('\\').as_bytes();
        SHAPES.iter().any(|shape| {
            piece.len() >= shape.len() && piece.iter().rev().zip(shape.iter().rev()).all(fits)
        })
    })
}

/// A preprocessor's messages, with what its `-v` added taken apart from them.
#[derive(Debug, Default)]
pub(crate) struct Verbose {
    /// Those that do not exist too.
    pub folders: Vec<PathBuf>,
    pub messages: String,
}

impl Verbose {
    /// gcc and clang use the same words, if the locale is `C`.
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

    fn is_remark(line: &str) -> bool {
        let starts =
            ["ignoring duplicate directory ", "  as it is a non-system ", "clang -cc1 version "];
        starts.iter().any(|start| line.starts_with(start))
    }
}

/// Everything between quotes or angle brackets on the directives of a source, with no regard to
/// conditions or macros. Such a name is only ever one more place to check.
pub(crate) fn possible_header_names(text: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut is_continued = false;
    for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        let is_directive = is_continued || line.trim_start().starts_with('#');
        is_continued = is_directive && line.ends_with('\\');
        if is_directive {
            names.extend(line.split('"').skip(1).step_by(2));
            names.extend(line.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)));
        }
    }
    names.retain(|name| name.trim() == *name && !name.is_empty() && !name.contains('\0'));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_file_enters_it() {
        let text = "# 1 \"a b.cu\"\n# 1 \"c\\\\d.h\" 1 3\n# 21 \"e.h\"\n#line 1 \"f.h\"\nL 1 \"g.h\" 1\n#pragma x 1 \"h\"";
        assert_eq!(
            files_entered(text),
            ["a b.cu", "c\\d.h", "f.h", "g.h"].map(PathBuf::from).into()
        );
    }

    #[test]
    fn each_of_the_clock_s_macros_is_seen_also_when_quoted_again() {
        for text in [r#""07:05:09""#, r#""Dec  6 2026""#, r#""\"Sat Dec 26 07:05:09 2026\"""#] {
            assert!(tells_the_time(text), "{text}");
        }
        assert!(!tells_the_time(r#"f("%H:%M:%S", "2026", "")"#));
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
