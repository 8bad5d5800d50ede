//! Joins kernels from several PTX files into one, each with the functions and data that it uses.
//!
//! No instruction changes. Items that are equal are shared, and one whose name is taken gets a suffix.

use std::collections::BTreeMap;

use model::digest::Digest;

use super::items::{Item, Items, Kind, NAMES_SECTION};
use super::lexer::{Lexer, Token};

/// Only functions that call each other in a circle would nest deeper.
const MAX_DEPTH: usize = 16;

/// The items of one file that its kernels may use, by name.
pub type Scope<'a> = BTreeMap<&'a str, Item<'a>>;

/// Gives all the definitions of a file but its kernels.
pub fn scope<'a>(items: &Items<'a>) -> Scope<'a> {
    let is_usable = |item: &&Item| match item.kind {
        Kind::Kernel => false,
        Kind::Function => item.has_body(),
        _ => true,
    };
    items.all.iter().filter(is_usable).map(|item| (item.name, *item)).collect()
}

pub struct Joiner {
    pub text: String,
    /// Whether a kernel uses a string, a function or a variable of its file. Machine code finds those
    /// through a table, whose order may differ from that of one compile of all the kernels.
    pub has_table: bool,
    /// The text of each item so far, by name.
    added: BTreeMap<String, String>,
}

impl Joiner {
    pub fn new(header: &str) -> Self {
        Self { text: header.to_owned(), has_table: false, added: BTreeMap::new() }
    }

    /// Adds an item under its own name, after all that it uses. `None` if those use each other in a circle.
    pub fn add<'a>(&mut self, item: &Item<'a>, scope: &Scope<'a>) -> Option<()> {
        let text = self.add_uses(item, scope, &mut BTreeMap::new(), 0)?;
        self.text += if item.kind == Kind::Kernel { "\n\n" } else { "\n" };
        self.text += &text;
        self.added.insert(item.name.to_owned(), String::new());
        Some(())
    }

    /// Adds all that the item uses, and gives its own text with their new names. `new_names` has those
    /// that were added for the present kernel.
    fn add_uses<'a>(
        &mut self,
        item: &Item<'a>,
        scope: &Scope<'a>,
        new_names: &mut BTreeMap<&'a str, String>,
        depth: usize,
    ) -> Option<String> {
        let text = item.without_position();
        if scope.is_empty() {
            return Some(text);
        }
        for name in item.names() {
            if let Some(used) = scope.get(name)
                && name != item.name
                && !new_names.contains_key(name)
            {
                let deeper = (depth < MAX_DEPTH).then_some(depth + 1)?;
                let text = self.add_uses(used, scope, new_names, deeper)?;
                new_names.insert(name, self.add_once(used, text));
            }
        }
        let is_renamed = new_names.iter().any(|(old, new)| old != new);
        Some(if is_renamed { rewrite(&text, |word, _| new_names.get(word).cloned()) } else { text })
    }

    /// Adds an item with this text unless it is there already, and gives its name in the joined file.
    fn add_once(&mut self, item: &Item, text: String) -> String {
        self.has_table |= item.kind != Kind::DynamicShared;
        let renamed = |new: &str| rewrite(&text, |word, _| (word == item.name).then(|| new.into()));
        let digest = || Digest::of(renamed("_").as_bytes());
        let name = match (item.kind, self.added.get(item.name)) {
            // The compiler numbers these in each file, so they are named after their content.
            (Kind::Literal, _) => format!("$literal{:.16}", digest()),
            (Kind::ExternalFunction, _) | (_, None) => item.name.to_owned(),
            (_, Some(earlier)) if *earlier == text => item.name.to_owned(),
            _ => format!("{}${:.8}", item.name, digest()),
        };
        if !self.added.contains_key(&name) {
            self.text += &format!("\n{}", renamed(&name));
            self.added.insert(name.clone(), text);
        }
        name
    }
}

/// Joins all the kernels of files that have line information. The kernels' names must differ. `path` gives
/// what a source file is to be called. `None` if a file is not PTX.
pub fn with_line_info(files: &[&str], path: &dyn Fn(&str) -> String) -> Option<String> {
    let mut joiner = Joiner::new(Items::read(files.first()?.as_bytes())?.header);
    let mut sections = String::new();
    let mut first_number = 0u64;
    for (index, text) in files.iter().enumerate() {
        let names = Items::read(text.as_bytes())?.names_section.unwrap_or_default();
        let is_label = |word: &str| word.starts_with('$') && names.contains(&format!("{word}:"));
        let text = rewrite(text, |word, previous| match previous {
            Token::Directive("loc" | "file") | Token::Word("inlined_at") => {
                Some(first_number.checked_add(word.parse().ok()?)?.to_string())
            }
            _ => is_label(word).then(|| format!("{word}${index}")),
        });
        let items = Items::read(text.as_bytes())?;
        let scope = scope(&items);
        for kernel in items.of_kind(Kind::Kernel) {
            joiner.add(kernel, &scope)?;
        }
        for (number, file) in &items.files {
            sections += &format!("\n.file {number} \"{}\"", path(file));
            first_number = first_number.max(*number);
        }
        if let Some(names) = items.names_section {
            sections += &format!("\n.section .{NAMES_SECTION}\n{{{names}}}");
        }
    }
    Some(format!("{}{sections}\n", joiner.text))
}

/// Replaces each word for which `replace`, which also gets the token before it, gives a text.
fn rewrite(text: &str, replace: impl Fn(&str, Token) -> Option<String>) -> String {
    let mut lexer = Lexer::new(text.as_bytes());
    let mut rewritten = String::with_capacity(text.len());
    let mut copied = 0;
    let mut previous = Token::Punct(b';');
    while let Some(token) = lexer.next() {
        if let Token::Word(word) = token
            && let Some(new) = replace(word, previous)
        {
            rewritten += &text[copied..lexer.at - word.len()];
            rewritten += &new;
            copied = lexer.at;
        }
        previous = token;
    }
    rewritten + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_one_file_clashes_with_another() {
        let file = |name, value| {
            format!(
                ".version 8.0\n.target sm_90\n.address_size 64\n.extern .func vprintf();\n\
                 .global .b8 text[1] = {{{value}}};\n.visible .entry {name}() {{\n\
                 .loc 2 7 0, function_name $L0, inlined_at 1 3 0\nmov.u64 %r, text; call vprintf; }}\n\
                 .file 1 \"/a.py\"\n.file 2 \"/b.py\"\n.section .debug_info {{ .b8 1 }}\n\
                 .section .debug_str {{ $L0: .b8 0 }}"
            )
        };
        let files = [file("a", 1), file("b", 2), file("c", 1)];
        let joined =
            with_line_info(&files.each_ref().map(|text| &**text), &|path| path[1..].into());
        let joined = joined.unwrap();
        let count = |text| joined.matches(text).count();
        assert_eq!([".func vprintf", ".global .b8 text", "debug_info"].map(count), [1, 2, 0]);
        assert_eq!(["%r, text;", "%r, text$"].map(count), [2, 1]);
        let second = ".loc 4 7 0, function_name $L0$1, inlined_at 3 3 0";
        let its_files = ".file 3 \"a.py\"\n.file 4 \"b.py\"\n.section .debug_str\n{ $L0$1: .b8 0 }";
        assert_eq!([second, its_files].map(count), [1, 1], "{joined}");
    }
}
