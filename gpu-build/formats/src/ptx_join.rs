//! Joins the PTX of the parts of one source into one file.
//!
//! Each part was compiled with some of the source's kernels and all of its other code. The joined
//! file has every kernel, and one copy of what the parts share.

use std::collections::{BTreeSet, HashMap};

use model::digest::{Blob, Digest};

use crate::ptx_lexer::{Lexer, Token};

pub struct Joined {
    pub text: Vec<u8>,
    pub kernels: BTreeSet<String>,
}

/// `None` if the parts disagree, or if one was compiled on an assumption that another may break.
pub fn join(parts: &[Blob]) -> Option<Joined> {
    if parts.is_empty() {
        return None;
    }
    let mut joiner = Joiner::default();
    for (index, bytes) in parts.iter().enumerate() {
        let part = Part::read(std::str::from_utf8(bytes).ok()?)?;
        // What a part assumes about a call through a pointer need not hold for others' pointers.
        if part.takes_a_function_address() {
            return None;
        }
        if index == 0 {
            joiner.text.push_str(part.header);
        }
        joiner.add_items(&part.items)?;
    }
    joiner.text.push('\n');
    Some(Joined { text: joiner.text.into_bytes(), kernels: joiner.kernels })
}

/// Whether nvcc made the name up, for a string literal, a constant initialiser or a table of
/// libdevice.
pub fn is_literal(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["$str", "__unnamed_", "__const_$", "__const$", "__cudart_"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

struct Part<'a> {
    /// The text up to and including `.address_size` and its value.
    header: &'a str,
    items: Vec<Item<'a>>,
}

/// A declaration or a definition at the top level of a part.
struct Item<'a> {
    kind: Kind,
    name: &'a str,
    text: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Kernel,
    /// The compiler fits a function to the callers that it sees, so the parts can be joined only if
    /// it reads the same in each.
    Function,
    /// The compiler numbers these from zero in each part, so each is renamed after its content.
    Literal,
    /// A variable or an external declaration, which must read the same in every part.
    Other,
}

impl<'a> Part<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let mut lexer = Lexer::new(text.as_bytes());
        while lexer.next()? != Token::Directive("address_size") {}
        let _address_bits = lexer.next()?;
        let header = &text[..lexer.at];
        let mut items = Vec::new();
        while lexer.peek().is_some() {
            items.push(Item::read(text, &mut lexer)?);
        }
        Some(Self { header, items })
    }

    fn takes_a_function_address(&self) -> bool {
        for function in &self.items {
            if function.kind == Kind::Function
                && self.items.iter().any(|item| item.takes_address_of(function.name))
            {
                return true;
            }
        }
        false
    }
}

impl<'a> Item<'a> {
    /// Reads the next item of `text`, which is what the lexer was made from.
    fn read(text: &'a str, lexer: &mut Lexer<'a>) -> Option<Self> {
        let start = lexer.at;
        let mut name = None;
        let mut directives = Vec::new();
        let mut parentheses = 0;
        let mut has_value = false;
        loop {
            match lexer.next()? {
                Token::Directive(directive) => directives.push(directive),
                // Before the name there may be an alignment, and a result in parentheses.
                Token::Word(word) if name.is_none() && parentheses == 0 && !is_number(word) => {
                    name = Some(word);
                }
                Token::Punct(b'(') => parentheses += 1,
                Token::Punct(b')') => parentheses -= 1,
                Token::Punct(b'=') => has_value = true,
                // A pragma between a function's head and its body has a `;` of its own.
                Token::Punct(b';') if name.is_some() && directives.last() == Some(&"pragma") => {}
                Token::Punct(b';') => break,
                Token::Punct(b'{') => {
                    lexer.block()?;
                    // A body ends its item, but an initialiser is followed by a `;`.
                    if !has_value {
                        break;
                    }
                }
                _ => {}
            }
        }
        let name = name?;
        Some(Self { kind: Kind::of(name, &directives), name, text: &text[start..lexer.at] })
    }

    /// Whether the item names the function anywhere but in a call or in that function's own head.
    fn takes_address_of(&self, function: &str) -> bool {
        // This search is precompiled, and much faster than the lexer in an unoptimised script.
        if !self.text.contains(function) {
            return false;
        }
        let mut is_in_call_or_head = false;
        for token in Lexer::new(self.text.as_bytes()) {
            match token {
                Token::Word("call") | Token::Directive("func") => is_in_call_or_head = true,
                Token::Punct(b';' | b'{') => is_in_call_or_head = false,
                Token::Word(word) if word == function && !is_in_call_or_head => return true,
                _ => {}
            }
        }
        false
    }
}

impl Kind {
    fn of(name: &str, directives: &[&str]) -> Self {
        if directives.contains(&"entry") {
            Self::Kernel
        } else if directives.contains(&"extern") {
            Self::Other
        } else if directives.contains(&"func") {
            Self::Function
        } else if is_literal(name) {
            Self::Literal
        } else {
            Self::Other
        }
    }
}

fn is_number(word: &str) -> bool {
    word.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

#[derive(Default)]
struct Joiner {
    text: String,
    kernels: BTreeSet<String>,
    /// The tokens of each item with a body that is not a kernel, by name.
    definitions: HashMap<String, Vec<String>>,
    /// The same for items without a body, since a function may be declared before it is defined.
    declarations: HashMap<String, Vec<String>>,
}

impl Joiner {
    /// Adds the items of one part. `None` if one of them conflicts with an earlier item.
    fn add_items(&mut self, items: &[Item]) -> Option<()> {
        let mut renamed_literals: Vec<(&str, String)> = Vec::new();
        for item in items {
            let mut name = item.name.to_owned();
            let mut text = item.text.to_owned();
            for (old, new) in &renamed_literals {
                text = rename(&text, old, new);
            }
            if item.kind == Kind::Literal {
                name = name_from_content(&text, item.name);
                text = rename(&text, item.name, &name);
                renamed_literals.push((item.name, name.clone()));
            }
            if item.kind == Kind::Kernel {
                self.add_kernel(name, &text)?;
            } else {
                self.add_shared(name, &text)?;
            }
        }
        Some(())
    }

    /// `None` if another part has the kernel too.
    fn add_kernel(&mut self, name: String, text: &str) -> Option<()> {
        if !self.kernels.insert(name) {
            return None;
        }
        self.text.push_str(text);
        Some(())
    }

    /// Adds the item unless it is there already. `None` if the one that is there differs.
    fn add_shared(&mut self, name: String, text: &str) -> Option<()> {
        let has_body = text.ends_with('}');
        let known = if has_body { &mut self.definitions } else { &mut self.declarations };
        let tokens = comparable_tokens(text);
        if let Some(earlier) = known.get(&name) {
            return (*earlier == tokens).then_some(());
        }
        known.insert(name, tokens);
        self.text.push_str(text);
        Some(())
    }
}

/// A name for a literal that is the same in every part that has the same literal.
fn name_from_content(text: &str, old_name: &str) -> String {
    let nameless = rename(text, old_name, "_");
    let content = comparable_tokens(&nameless).concat();
    format!("$literal{:.16}", Digest::of(content.as_bytes()))
}

/// The tokens of an item, in a form that does not depend on the part. The names of labels and
/// stack frames hold the function's position in its part, which is left out.
fn comparable_tokens(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    for token in Lexer::new(text.as_bytes()) {
        tokens.push(match token {
            Token::Word(label) if label.starts_with("$L__BB") => {
                let block_number = label.rsplit('_').next().unwrap_or_default();
                block_number.to_owned()
            }
            Token::Word(frame) if frame.starts_with("__local_depot") => "depot".to_owned(),
            other => format!("{other:?}"),
        });
    }
    tokens
}

/// Replaces `old` wherever it is a whole word.
fn rename(text: &str, old: &str, new: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%' | '.');
    let mut renamed = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(old) {
        let end = start + old.len();
        if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            renamed.push_str(&text[copied..start]);
            renamed.push_str(new);
            copied = end;
        }
    }
    renamed + &text[copied..]
}
