//! Finds where each item of lowered C starts. Most are never read further.

use std::collections::BTreeMap;
use std::ops::Range;

use formats::cpp::marker::Marker;
use formats::cpp::{Tokens, is_in_word};
use formats::search;

use super::items::{Item, Place, is_made_up};

/// How the text starts.
pub(super) const FIRST_LINE: &str = "typedef char __nv_bool;\n";

#[derive(Default)]
pub struct Lowered<'a> {
    /// The definition of each kernel.
    pub kernels: Vec<Item<'a>>,
    /// The variables in global, managed and constant memory.
    pub variables: Vec<Item<'a>>,
    pub enums: Vec<Item<'a>>,
    /// The definitions of structs, unions and enums, and the declarations of those that have none.
    tagged: BTreeMap<&'a str, Item<'a>>,
    typedefs: BTreeMap<&'a str, Item<'a>>,
    /// The definitions of other functions, of the variables, and of those in shared memory.
    pub(super) definitions: BTreeMap<&'a str, Item<'a>>,
}

impl<'a> Lowered<'a> {
    /// `None` if it does not start as expected.
    pub fn read(text: &'a str) -> Option<Self> {
        let mut index = Index::default();
        let bytes = text.as_bytes();
        let mut start = 0;
        while start < bytes.len() {
            let end = search::next(bytes, start, b'\n');
            index.add_line(text, start..end)?;
            start = end + 1;
        }
        text.starts_with("typedef ").then_some(index.lowered)
    }

    /// Whether as many kernels were found as the host's stub registers.
    pub fn agrees_with(&self, stub: &str) -> bool {
        self.kernels.len() == search::positions(stub, "__cudaRegisterEntry(").len()
    }

    pub fn tagged(&self, name: &str) -> Option<Item<'a>> {
        self.tagged.get(name).copied()
    }

    pub fn typedef(&self, name: &str) -> Option<Item<'a>> {
        self.typedefs.get(name).copied()
    }

    /// Finds the functions whose names start so.
    pub fn functions_from(&self, prefix: &'a str) -> impl Iterator<Item = &Item<'a>> {
        self.definitions
            .range(prefix..)
            .map(|(_, item)| item)
            .take_while(move |item| item.name.starts_with(prefix))
    }

    /// Where a struct uses the padding at the end of its base, the front end writes the base's members one
    /// by one, as `__b_<base>_<member>`. This gives the base without its padding, and the member.
    pub fn split_base_member(&self, name: &'a str) -> Option<(Item<'a>, &'a str)> {
        let rest = name.strip_prefix("__b_")?;
        let base_before = |at: usize| self.tagged(&format!("__SO__{}", &rest[..at]));
        rest.match_indices('_').find_map(|(at, _)| Some((base_before(at)?, &rest[at + 1..])))
    }
}

#[derive(Default)]
struct Index<'a> {
    lowered: Lowered<'a>,
    /// The last marker that names a file. There are so many that one is read only when it is needed.
    marker: &'a str,
    /// The next line's place. Its file is that of the marker which was read last.
    place: Place<'a>,
    packing: Option<u64>,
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
                self.lowered.definitions.insert(item.name, item);
            }
            // Attributes such as `__launch_bounds__(32)` come first.
            _ if first.ends_with("__") && first != "___device__" => self.add_kernel(line, rest)?,
            _ => {}
        }
        Some(())
    }

    fn add_variable(&mut self, line: &'a str, rest: &'a str) {
        let Some((storage, declaration)) = line.split_once(" __var_used__ ") else { return };
        if is_empty_pack(declaration) {
            return;
        }
        let item = self.item(last_name(line), rest);
        // A variable with a value is declared first, and defined later.
        let is_new = self.lowered.definitions.insert(item.name, item).is_none();
        if is_new && !storage.contains("__shared__") {
            self.lowered.variables.push(item);
        }
    }

    /// A member or a parameter may start with the same word, and has a name or a `*` after the type.
    fn add_tagged(&mut self, keyword: &str, rest: &'a str) {
        let mut tokens = Tokens::new(rest, 0).skip(1);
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
