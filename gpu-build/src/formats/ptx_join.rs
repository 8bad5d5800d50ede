//! Joins the PTX of the parts of one source into one file.

use std::collections::{BTreeSet, HashMap};

use super::ptx_lexer::{Lexer, Token};
use crate::cache::Blob;

pub(crate) struct Joined {
    pub text: Vec<u8>,
    pub kernels: BTreeSet<String>,
}

/// The names that nvcc makes up for string literals, constant initialisers and libdevice's tables.
pub(crate) fn is_literal(name: &str) -> bool {
    ["$str", "__unnamed_", "__const_$", "__const$", "__cudart_"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Kernel,
    /// A function or a literal. Each part keeps its own, under a new name: the compiler numbers
    /// literals from zero, and fits a function to the callers that it sees.
    Private,
    /// It must read the same in every part.
    Shared,
}

struct Item<'a> {
    kind: Kind,
    name: &'a str,
    text: &'a str,
}

/// The header, and the declarations after it.
fn items(text: &str) -> Option<(&str, Vec<Item<'_>>)> {
    let mut lexer = Lexer::new(text.as_bytes());
    lexer.find(|token| *token == Token::Directive("address_size"))?;
    lexer.next()?;
    let (header, mut items) = (&text[..lexer.at], Vec::new());
    while lexer.peek().is_some() {
        let (start, mut name, mut words, mut depth, mut has_value) =
            (lexer.at, None, Vec::new(), 0, false);
        loop {
            match lexer.next()? {
                Token::Directive(word) => words.push(word),
                Token::Word(word)
                    if depth == 0 && !word.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    name = name.or(Some(word))
                }
                Token::Punct(b'(') => depth += 1,
                Token::Punct(b')') => depth -= 1,
                Token::Punct(b'=') => has_value = true,
                Token::Punct(b';') if words.last() != Some(&"pragma") || name.is_none() => break,
                Token::Punct(b'{') => {
                    lexer.block()?;
                    if !has_value {
                        break;
                    }
                }
                _ => {}
            }
        }
        let kind = match name? {
            _ if words.contains(&"entry") => Kind::Kernel,
            name if !words.contains(&"extern") && (words.contains(&"func") || is_literal(name)) => {
                Kind::Private
            }
            _ => Kind::Shared,
        };
        items.push(Item { kind, name: name?, text: &text[start..lexer.at] });
    }
    Some((header, items))
}

/// `None` if the parts disagree.
pub(crate) fn join(parts: &[Blob]) -> Option<Joined> {
    let (mut text, mut kernels, mut shared) = (String::new(), BTreeSet::new(), HashMap::new());
    for (index, part) in parts.iter().enumerate() {
        let (header, items) = items(std::str::from_utf8(part).ok()?)?;
        if index == 0 {
            text.push_str(header);
        }
        let private: BTreeSet<_> =
            items.iter().filter(|item| item.kind == Kind::Private).map(|item| item.name).collect();
        for item in items {
            let renamed =
                private.iter().fold(item.text.to_owned(), |text, name| rename(&text, name, index));
            match item.kind {
                Kind::Kernel if !kernels.insert(item.name.to_owned()) => return None,
                Kind::Shared => {
                    let declaration: Vec<_> =
                        Lexer::new(renamed.as_bytes()).map(|token| format!("{token:?}")).collect();
                    match shared.insert(item.name, declaration.clone()) {
                        Some(earlier) if earlier == declaration => continue,
                        Some(_) => return None,
                        None => {}
                    }
                }
                _ => {}
            }
            text.push_str(&renamed);
        }
    }
    (!parts.is_empty()).then(|| Joined { text: (text + "\n").into_bytes(), kernels })
}

fn rename(text: &str, name: &str, part: usize) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_$%.".contains(c);
    let (mut renamed, mut from) = (String::with_capacity(text.len()), 0);
    for end in text.match_indices(name).map(|(at, _)| at + name.len()) {
        if !text[..end - name.len()].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            renamed.extend([&text[from..end], &format!("$part{part}")]);
            from = end;
        }
    }
    renamed + &text[from..]
}
