//! Merges PTX files that were compiled apart, and share nothing but the driver's functions, into one.
//!
//! Their kernels must have different names. All else that a file defines gets a name of its own, and its
//! source files get new numbers. No instruction changes.

use std::collections::HashSet;

use crate::ptx_items::Kind;
use crate::ptx_lexer::{Lexer, Token};
use crate::ptx_part::{NAMES_SECTION, Part};

/// `path` gives what a source file is to be called. `None` if a part is not PTX.
pub fn merge(parts: &[&str], path: &dyn Fn(&str) -> String) -> Option<String> {
    let mut merged = String::new();
    let mut external = HashSet::new();
    let mut first_file = 0;
    for (index, text) in parts.iter().enumerate() {
        let part = Part::read(text)?;
        if index == 0 {
            merged += part.header;
        }
        let renaming = Renaming { names: &part.own_names, suffix: index, first_file };
        for item in &part.items {
            if item.kind != Kind::ExternalFunction || external.insert(item.name) {
                merged += &format!("\n{}", renaming.apply(item.text)?);
            }
        }
        for (number, file) in &part.files {
            merged += &format!("\n.file {} \"{}\"", first_file.checked_add(*number)?, path(file));
        }
        if let Some(names) = part.names_section {
            merged += &format!("\n.section .{NAMES_SECTION}\n{{{}}}", renaming.apply(names)?);
        }
        first_file += part.files.iter().map(|(number, _)| *number).max().unwrap_or(0);
    }
    Some(merged + "\n")
}

struct Renaming<'a> {
    names: &'a HashSet<&'a str>,
    suffix: usize,
    /// What is added to the number of each source file.
    first_file: u64,
}

impl Renaming<'_> {
    fn apply(&self, text: &str) -> Option<String> {
        let mut lexer = Lexer::new(text.as_bytes());
        let mut renamed = String::with_capacity(text.len());
        let mut copied = 0;
        let mut is_file_next = false;
        while let Some(token) = lexer.next() {
            let replacement = match token {
                Token::Word(number) if is_file_next => {
                    Some((number, self.first_file.checked_add(number.parse().ok()?)?.to_string()))
                }
                Token::Word(name) if self.names.contains(name) => {
                    Some((name, format!("{name}${}", self.suffix)))
                }
                _ => None,
            };
            if let Some((old, new)) = replacement {
                renamed += &text[copied..lexer.at - old.len()];
                renamed += &new;
                copied = lexer.at;
            }
            is_file_next = matches!(token, Token::Directive("loc") | Token::Word("inlined_at"));
        }
        Some(renamed + &text[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_one_part_clashes_with_another() {
        let part = |name| {
            format!(
                ".version 8.0\n.target sm_90\n.address_size 64\n.extern .func vprintf();\n\
                 .global .b8 text[1];\n.visible .entry {name}() {{\n\
                 .loc 2 7 0, function_name $L0, inlined_at 1 3 0\nmov.u64 %r, text; }}\n\
                 .file 1 \"/a.py\"\n.file 2 \"/b.py\"\n.section .debug_info {{ .b8 1 }}\n\
                 .section .debug_str {{ $L0: .b8 0 }}"
            )
        };
        let merged = merge(&[&part("a"), &part("b")], &|path| path[1..].to_owned()).unwrap();
        assert_eq!(merged.matches("vprintf").count(), 1);
        assert!(!merged.contains("debug_info"));
        let second = ".global .b8 text$1[1];\n.visible .entry b() {\n\
                      .loc 4 7 0, function_name $L0$1, inlined_at 3 3 0\nmov.u64 %r, text$1; }\n\
                      .file 3 \"a.py\"\n.file 4 \"b.py\"\n.section .debug_str\n{ $L0$1: .b8 0 }\n";
        assert!(merged.ends_with(second), "{merged}");
    }
}
