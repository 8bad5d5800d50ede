//! Finds where each item of lowered C starts. Most are never read further.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::parser::Parser;
use super::{Item, Lowered, Place, is_made_up};
use crate::literal::is_in_word;
use crate::marker::Marker;
use crate::search;

/// How the text starts.
const FIRST_WORD: &str = "typedef ";

impl<'a> Lowered<'a> {
    /// `None` unless it defines every kernel that it declares.
    pub fn read(text: &'a str) -> Option<Self> {
        let mut index = Index {
            lowered: Self {
                text,
                kernels: Vec::new(),
                variables: Vec::new(),
                enums: Vec::new(),
                tagged: HashMap::new(),
                typedefs: HashMap::new(),
                functions: Vec::new(),
                shared: Vec::new(),
            },
            marker: "",
            place: Place::default(),
            packing: None,
            declared_kernels: 0,
            variable_names: BTreeSet::new(),
        };
        let bytes = text.as_bytes();
        let mut start = 0;
        while start < bytes.len() {
            let end = search::next(bytes, start, b'\n');
            index.add_line(text, start..end)?;
            start = end + 1;
        }
        let is_whole = index.declared_kernels == index.lowered.kernels.len();
        (text.starts_with(FIRST_WORD) && is_whole).then_some(index.lowered)
    }
}

struct Index<'a> {
    lowered: Lowered<'a>,
    /// The last marker that names a file. There are so many that one is read only when it is needed.
    marker: &'a str,
    /// Of the next line. Its file is that of the marker which was read last.
    place: Place<'a>,
    packing: Option<u64>,
    declared_kernels: usize,
    variable_names: BTreeSet<&'a str>,
}

impl<'a> Index<'a> {
    fn add_line(&mut self, text: &'a str, line: Range<usize>) -> Option<()> {
        let bytes = text.as_bytes();
        let second = if line.start + 1 < line.end { bytes[line.start + 1] } else { b'\n' };
        // Most lines are statements, which their first two bytes rule out.
        match (bytes[line.start], second) {
            (b'#', b' ') => {
                self.add_marker(&text[line]);
                return Some(());
            }
            (b'#', b'p') => self.add_pragma(&text[line])?,
            (b's', b't') | (b'u' | b'e', b'n') | (b't', b'y') | (b'_', b'_') => {
                self.add_item(&text[line.clone()], &text[line.start..])?;
            }
            _ => {}
        }
        self.place.line += 1;
        Some(())
    }

    /// Within a file, a marker may have a line alone.
    fn add_marker(&mut self, line: &'a str) {
        let bytes = line.as_bytes();
        let mut number: u64 = 0;
        let mut at = "# ".len();
        while at < bytes.len() && bytes[at].is_ascii_digit() && number <= u32::MAX as u64 {
            number = number * 10 + (bytes[at] - b'0') as u64;
            at += 1;
        }
        self.place.line = number;
        if at < bytes.len() {
            self.marker = line;
        }
    }

    fn add_pragma(&mut self, line: &str) -> Option<()> {
        if let Some(rest) = line.strip_prefix("#pragma pack(") {
            self.packing = match rest.trim_end().strip_suffix(')')? {
                "" => None,
                limit => Some(limit.parse().ok()?),
            };
        }
        Some(())
    }

    fn add_item(&mut self, line: &'a str, rest: &'a str) -> Option<()> {
        let bytes = line.as_bytes();
        let mut length = 0;
        while length < bytes.len() && is_in_word(bytes[length]) {
            length += 1;
        }
        let first = &line[..length];
        match first {
            "struct" | "union" | "enum" => self.add_tagged(first, rest),
            "typedef" => {
                let item = self.item(last_name(line), rest);
                self.lowered.typedefs.insert(item.name, item);
            }
            "static" => self.add_variable(line, rest),
            "___device__" if !line.ends_with(';') => {
                let item = self.item(function_name(line), rest);
                self.lowered.functions.push(item);
            }
            // Attributes such as `__launch_bounds__(32)` come first.
            _ if first.ends_with("__") && first != "___device__" => self.add_kernel(line, rest)?,
            _ => {}
        }
        Some(())
    }

    fn add_variable(&mut self, line: &'a str, rest: &'a str) {
        let Some((storage, declaration)) = storage(line) else { return };
        let name = last_name(line);
        if storage.contains("__shared__") {
            self.lowered.shared.push(name);
        } else if !is_empty_pack(declaration) && self.variable_names.insert(name) {
            // A variable with a value is declared first, and defined later.
            let item = self.item(name, rest);
            self.lowered.variables.push(item);
        }
    }

    /// A member or a parameter may start with the same word, and has a name or a `*` after the type.
    fn add_tagged(&mut self, keyword: &str, rest: &'a str) {
        let mut tokens = Parser::new(rest).skip(1);
        let (Some(name), Some(next @ ("{" | ";"))) = (tokens.next(), tokens.next()) else { return };
        let item = self.item(name, rest);
        if next == "{" || !self.lowered.tagged.contains_key(name) {
            self.lowered.tagged.insert(name, item);
        }
        if keyword == "enum" {
            self.lowered.enums.push(item);
        }
    }

    fn add_kernel(&mut self, line: &'a str, rest: &'a str) -> Option<()> {
        let Some(start) = search::positions(line, "__global__ ").pop() else { return Some(()) };
        if line.ends_with(';') {
            self.declared_kernels += 1;
            return Some(());
        }
        let name = line[start..].split_once("void ")?.1.split_once('(')?.0;
        let item = self.item(name, rest);
        self.lowered.kernels.push(item);
        Some(())
    }

    fn item(&mut self, name: &'a str, rest: &'a str) -> Item<'a> {
        if let Some(marker) = Marker::read(std::mem::take(&mut self.marker)) {
            self.place.file = marker.file;
        }
        Item { name, place: self.place, rest, packing: self.packing }
    }
}

/// The words before the type in a variable's declaration, and what follows them.
fn storage(line: &str) -> Option<(&str, &str)> {
    line.split_once(" __var_used__ ")
}

/// An empty parameter pack is written like a variable, of a type such as `__T3` that is never declared.
fn is_empty_pack(declaration: &str) -> bool {
    declaration.split(' ').next().is_some_and(is_made_up)
}

/// The parameters follow on lines of their own.
fn function_name(line: &str) -> &str {
    last_word(&line[..line.rfind('(').unwrap_or(0)])
}

/// The name in a plain declaration, which is its last word before any length, value or attribute.
fn last_name(line: &str) -> &str {
    let mut end = line.len();
    for byte in *b";[=(" {
        end = search::next(&line.as_bytes()[..end], 0, byte);
    }
    last_word(line[..end].trim_end_matches("__attribute__").trim_end())
}

/// Symbols are long, and only the search for one character is fast in an unoptimised script.
fn last_word(text: &str) -> &str {
    text[text.rfind(' ').map_or(0, |space| space + 1)..].trim_start_matches('*')
}
