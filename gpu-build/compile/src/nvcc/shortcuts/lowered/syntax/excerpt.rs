//! Cuts lowered C down to the declarations of its kernels and variables. With CUTLASS the whole has tens
//! of megabytes, and the excerpt some kilobytes, which is all that the cache keeps.

use std::collections::BTreeSet;
use std::fmt::Write;

use formats::appended::INSTANCE_PREFIX;
use formats::cpp::Tokens;

use super::index::{FIRST_LINE, Lowered};
use super::items::Item;

impl<'a> Lowered<'a> {
    /// Writes the kernels without their bodies, the variables, the types that those lead to, and every
    /// enum that has a name. It reads as lowered C again.
    pub fn declarations(&self) -> String {
        let mut excerpt = Excerpt { text: FIRST_LINE.to_owned(), words: Vec::new() };
        for kernel in &self.kernels {
            excerpt.add(kernel, "{", "}");
        }
        for function in self.functions_from(INSTANCE_PREFIX) {
            excerpt.add(function, "}", "");
        }
        // The others are tables for virtual functions, functions' own variables, and constants.
        let may_have_accessor = |variable: &&Item| {
            !variable.name.starts_with("_ZT")
                && !variable.name.starts_with("_ZZ")
                && !variable.name.starts_with("__T")
        };
        for variable in self.variables.iter().filter(may_have_accessor) {
            excerpt.add(variable, "=", ";");
        }
        excerpt
            .words
            .extend(self.enums.iter().map(|one| one.name).filter(|name| !is_unnamed(name)));

        let mut seen = BTreeSet::from(["__nv_bool"]);
        while let Some(word) = excerpt.words.pop() {
            if seen.insert(word) {
                let base = self.split_base_member(word).map(|(base, _)| base);
                for item in [self.tagged(word), self.typedef(word), base].iter().flatten() {
                    excerpt.add(item, ";", "");
                }
            }
        }
        excerpt.text
    }
}

struct Excerpt<'a> {
    text: String,
    /// Words of the items so far, which may name types.
    words: Vec<&'a str>,
}

impl<'a> Excerpt<'a> {
    /// Copies an item up to its `;` or the `last` token, outside braces, and then appends `ending`.
    fn add(&mut self, item: &Item<'a>, last: &str, ending: &str) {
        let mut tokens = Tokens::new(item.rest, 0);
        let mut depth = 0usize;
        for token in tokens.by_ref() {
            depth = depth.saturating_sub(usize::from(token == "}"));
            if depth == 0 && (token == last || token == ";") {
                break;
            }
            depth += usize::from(token == "{");
            self.words.push(token);
        }
        let packing = item.packing.map_or(String::new(), |limit| limit.to_string());
        let (line, file, code) = (item.place.line, item.place.file.name, &item.rest[..tokens.at]);
        let _ = writeln!(self.text, "#pragma pack({packing})\n# {line} \"{file}\"\n{code}{ending}");
    }
}

/// The symbol of a type without a name ends in `Ut`, perhaps a number, and `_`.
fn is_unnamed(symbol: &str) -> bool {
    let before_number = symbol.trim_end_matches('E').strip_suffix('_').unwrap_or_default();
    before_number.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("Ut")
}
