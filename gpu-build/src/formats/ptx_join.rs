//! Joins the PTX of the parts of one source into one file.

use std::collections::{BTreeSet, HashMap};

use super::ptx_lexer::{Lexer, Token};
use crate::cache::{Blob, Digest};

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
    /// The compiler fits a function to the callers that it sees, so it must read the same in every part.
    Function,
    /// The compiler numbers these from zero in each part, so each is named after its content.
    Literal,
    /// It must read the same in every part.
    Other,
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
            _ if words.contains(&"extern") => Kind::Other,
            _ if words.contains(&"func") => Kind::Function,
            name if is_literal(name) => Kind::Literal,
            _ => Kind::Other,
        };
        items.push(Item { kind, name: name?, text: &text[start..lexer.at] });
    }
    Some((header, items))
}

/// `None` if the parts disagree, or if one cannot know enough of the others.
pub(crate) fn join(parts: &[Blob]) -> Option<Joined> {
    let mut text = String::new();
    let mut kernels = BTreeSet::new();
    let mut shared = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        let (header, items) = items(std::str::from_utf8(part).ok()?)?;
        if index == 0 {
            text.push_str(header);
        }
        // What a part assumes about a call through a pointer need not hold for the others' pointers.
        let functions = items.iter().filter(|item| item.kind == Kind::Function);
        if functions
            .clone()
            .any(|function| items.iter().any(|user| takes_address(user, function.name)))
        {
            return None;
        }
        let mut renames: Vec<(&str, String)> = Vec::new();
        for item in &items {
            let mut own = renames
                .iter()
                .fold(item.text.to_owned(), |text, (old, new)| rename(&text, old, new));
            let mut name = item.name.to_owned();
            if item.kind == Kind::Literal {
                let content = tokens(&rename(&own, item.name, "_")).concat();
                name = format!("$literal{:.16}", Digest::of(content.as_bytes()));
                own = rename(&own, item.name, &name);
                renames.push((item.name, name.clone()));
            }
            if item.kind == Kind::Kernel {
                kernels.insert(name).then_some(())?;
            } else {
                // A function may be declared before it is defined.
                let has_body = own.ends_with('}');
                match shared.insert((name, has_body), tokens(&own)) {
                    Some(earlier) if earlier == tokens(&own) => continue,
                    Some(_) => return None,
                    None => {}
                }
            }
            text.push_str(&own);
        }
    }
    (!parts.is_empty()).then(|| Joined { text: (text + "\n").into_bytes(), kernels })
}

/// For comparing, without the number of the function that labels and stack frames have in their names.
fn tokens(text: &str) -> Vec<String> {
    let tokens = Lexer::new(text.as_bytes()).map(|token| match token {
        Token::Word(word) if word.starts_with("$L__BB") => word.rsplit('_').take(1).collect(),
        Token::Word(word) if word.starts_with("__local_depot") => "depot".to_owned(),
        other => format!("{other:?}"),
    });
    tokens.collect()
}

/// Whether the item names a function anywhere but in a call or in that function's own head.
fn takes_address(user: &Item, function: &str) -> bool {
    let mut is_allowed = false;
    user.text.contains(function)
        && Lexer::new(user.text.as_bytes()).any(|token| {
            match token {
                Token::Word("call") | Token::Directive("func") => is_allowed = true,
                Token::Punct(b';' | b'{') => is_allowed = false,
                _ => {}
            }
            token == Token::Word(function) && !is_allowed
        })
}

fn rename(text: &str, old: &str, new: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_$%.".contains(c);
    let mut renamed = String::with_capacity(text.len());
    let mut from = 0;
    for (start, _) in text.match_indices(old) {
        let end = start + old.len();
        if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            renamed.extend([&text[from..start], new]);
            from = end;
        }
    }
    renamed + &text[from..]
}
