//! Finds the comment above a declaration.

use std::collections::BTreeMap;
use std::path::Path;

use formats::dwarf::Node;

use crate::Files;

/// How far a declaration may start above the line that has its name.
const MAX_PREFIX_LINES: usize = 8;

/// A line with one of these words may be the start of a kernel's declaration.
const PREFIX_WORDS: [&str; 8] = [
    "template",
    "typename",
    "__global__",
    "__launch_bounds__",
    "__cluster_dims__",
    "extern",
    "static",
    "void",
];

/// Finds the comment above each node that is in one of the user's own files. `paths` has the files
/// by the numbers that the nodes use.
pub(crate) fn above_each(
    nodes: &[Option<&Node>],
    paths: &BTreeMap<u64, String>,
    files: Files,
) -> Vec<Vec<String>> {
    let mut comments = vec![Vec::new(); nodes.len()];
    for (number, path) in paths {
        let path = files.shorten(Path::new(path));
        let is_in_file = |node: &&Node| node.file == Some(*number);
        if !files.inputs.own.contains(&path) || !nodes.iter().flatten().any(is_in_file) {
            continue;
        }
        let text = formats::text(&(files.read)(&path).unwrap_or_default());
        let lines = Vec::from_iter(text.lines());
        for (node, comment) in nodes.iter().zip(&mut comments) {
            if let Some(line) = node.filter(is_in_file).and_then(|node| node.line) {
                *comment = above(&lines, line as usize);
            }
        }
    }
    comments
}

/// The text of the comment that ends right above the declaration whose name is on `line`, which
/// counts from 1.
pub(crate) fn above(lines: &[&str], line: usize) -> Vec<String> {
    let mut above = lines.get(..line.saturating_sub(1)).unwrap_or_default();
    for _ in 0..MAX_PREFIX_LINES {
        match above.split_last() {
            Some((last, rest)) if is_prefix(last.trim()) => above = rest,
            _ => break,
        }
    }
    // Both kinds of comment are collected from the last line up.
    let mut comment =
        Vec::from_iter(above.iter().rev().map_while(|line| trimmed(line).strip_prefix("//")));
    if comment.is_empty() {
        comment = block_comment_at_end(above);
    }
    comment.reverse();
    without_decoration(&comment)
}

/// The lines of the `/* */` comment that the lines end with, the last one first.
fn block_comment_at_end<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut comment = Vec::new();
    if !lines.last().is_some_and(|line| line.trim().ends_with("*/")) {
        return comment;
    }
    for line in lines.iter().rev() {
        let line = trimmed(line);
        let text = line.strip_suffix("*/").unwrap_or(line);
        match text.split_once("/*") {
            Some(("", first)) => {
                comment.push(first);
                break;
            }
            // A comment that follows code on its line is about that code.
            Some(_) => return Vec::new(),
            None => comment.push(text),
        }
    }
    comment
}

/// The first line of a file may start with a byte-order mark.
fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

/// Removes the markers of doc comments, rules such as `-----`, and empty lines at either end.
fn without_decoration(comment: &[&str]) -> Vec<String> {
    let mut joined = String::new();
    for line in comment {
        let text = line.trim_start_matches(['/', '!', '*']).trim();
        // Compilers put this note above each kernel in PTX.
        if text.starts_with(".globl") {
            continue;
        }
        let is_rule = text.chars().all(|c| "-=*/#_~ ".contains(c));
        if !is_rule {
            joined.push_str(text);
        }
        joined.push('\n');
    }
    joined.trim().lines().map(str::to_owned).collect()
}

/// Whether the line is the start of a declaration that goes on below.
fn is_prefix(line: &str) -> bool {
    let is_closed = line.starts_with("//")
        || line.starts_with('#')
        || line.ends_with("*/")
        || line.ends_with([';', '{', '}']);
    if is_closed {
        return false;
    }
    line.ends_with([',', '>']) || PREFIX_WORDS.iter().any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    fn above_last(text: &str) -> Vec<String> {
        let lines: Vec<_> = text.lines().collect();
        super::above(&lines, lines.len())
    }

    #[test]
    fn both_kinds_of_comment_are_found_past_the_start_of_the_declaration() {
        assert_eq!(
            above_last(
                "// old\n\n// -----\n/// a\n///\n//! b\ntemplate <int N,\n int M>\n__global__ void\nk()"
            ),
            ["a", "", "b"]
        );
        assert_eq!(above_last("\u{feff}/**\n * a\n * b */\nk()"), ["a", "b"]);
    }

    #[test]
    fn a_neighbour_s_comment_is_not_taken() {
        assert!(above_last("// first\nOP(float, first)\nOP(double, second)").is_empty());
        assert!(above_last("int x; /* of x */\nk()").is_empty());
        assert!(above_last("// a section\n\nk()").is_empty());
    }
}
