//! Cuts PTX that a compiler wrote into its declarations and definitions.

use std::collections::BTreeSet;

use super::lexer::{Lexer, Token};
use crate::search::{contains, positions};

/// The one section that line information refers to. The others describe a whole file.
pub(super) const NAMES_SECTION: &str = "debug_str";

/// With more functions than this, every item is lexed once, so that the time does not grow with their square.
const MOST_SEARCHES: usize = 16;

#[derive(Default)]
pub struct Items<'a> {
    /// The text up to and including `.address_size` and its value.
    pub header: &'a str,
    pub all: Vec<Item<'a>>,
    /// The source files of its line information, with their numbers.
    pub files: Vec<(u64, &'a str)>,
    pub(super) names_section: Option<&'a str>,
}

/// A declaration or a definition at the top level.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Kernel,
    Function,
    /// One that the driver supplies, such as `vprintf`.
    ExternalFunction,
    /// `extern __shared__`.
    DynamicShared,
    /// A string, a constant initialiser or a table of libdevice, for which nvcc made a name up.
    Literal,
    Variable,
}

impl<'a> Items<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let text = std::str::from_utf8(bytes).ok()?;
        let mut lexer = Lexer::new(bytes);
        while lexer.next()? != Token::Directive("address_size") {}
        let _address_bits = lexer.next()?;
        let mut this = Self { header: text.get(..lexer.at)?, ..Self::default() };
        while let Some(token) = lexer.peek() {
            match token {
                Token::Directive("file") => this.read_file(&mut lexer)?,
                Token::Directive("section") => {
                    let name = lexer.nth(1)?;
                    let content = lexer.eat(b'{').then(|| lexer.block())??;
                    if name == Token::Directive(NAMES_SECTION) {
                        this.names_section = str::from_utf8(content).ok();
                    }
                }
                _ => this.all.push(Item::read(text, &mut lexer)?),
            }
        }
        Some(this)
    }

    fn read_file(&mut self, lexer: &mut Lexer<'a>) -> Option<()> {
        let (Token::Word(number), Token::Text(path)) = (lexer.nth(1)?, lexer.next()?) else {
            return None;
        };
        self.files.push((number.parse().ok()?, str::from_utf8(path).ok()?));
        // Its time and its size may follow.
        while lexer.eat(b',') {
            lexer.next();
        }
        Some(())
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Item<'a>> {
        self.all.iter().filter(move |item| item.kind == kind)
    }

    pub fn takes_a_function_address(&self) -> bool {
        let functions = BTreeSet::from_iter(self.of_kind(Kind::Function).map(|item| item.name));
        let may_name_one = |item: &&Item| {
            functions.len() > MOST_SEARCHES
                || functions.iter().any(|name| contains(item.text, name))
        };
        self.all.iter().filter(may_name_one).any(|item| item.takes_address_of_any(&functions))
    }
}

impl<'a> Item<'a> {
    /// Reads the next item of `text`, which is what the lexer was made from.
    fn read(text: &'a str, lexer: &mut Lexer<'a>) -> Option<Self> {
        lexer.skip_to_token();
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

    pub fn has_body(&self) -> bool {
        self.text.ends_with('}')
    }

    /// The names in it that are not registers', in order.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        Lexer::new(self.text.as_bytes()).filter_map(|token| match token {
            Token::Word(word) if !matches!(word.as_bytes(), [b'%' | b'0'..=b'9', ..]) => Some(word),
            _ => None,
        })
    }

    /// Its text without the numbers that count the functions and calls before it. They only keep
    /// names apart that are local anyway.
    pub fn without_position(&self) -> String {
        let prefixes = ["$L__BB", "__local_depot", "// callseq "];
        prefixes.iter().fold(self.text.to_owned(), |text, prefix| with_zero_after(&text, prefix))
    }

    /// Whether the item names one of the functions anywhere but in a call or in that function's own head.
    fn takes_address_of_any(&self, functions: &BTreeSet<&str>) -> bool {
        let mut is_in_call_or_head = false;
        for token in Lexer::new(self.text.as_bytes()) {
            match token {
                Token::Word("call") | Token::Directive("func") => is_in_call_or_head = true,
                Token::Punct(b';' | b'{') => is_in_call_or_head = false,
                Token::Word(word) if !is_in_call_or_head && functions.contains(word) => {
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}

impl Kind {
    fn of(name: &str, directives: &[&str]) -> Self {
        const LITERALS: [&str; 5] = ["$str", "__unnamed_", "__const_$", "__const$", "__cudart_"];
        let has = |directive| directives.contains(&directive);
        match (has("extern"), has("func")) {
            _ if has("entry") => Self::Kernel,
            (true, true) => Self::ExternalFunction,
            (false, true) => Self::Function,
            (true, false) if has("shared") => Self::DynamicShared,
            _ if LITERALS.iter().any(|prefix| name.starts_with(prefix)) => Self::Literal,
            _ => Self::Variable,
        }
    }
}

fn is_number(word: &str) -> bool {
    word.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

/// Replaces the number after each `prefix`.
fn with_zero_after(text: &str, prefix: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for at in positions(text, prefix) {
        let start = at + prefix.len();
        let digits = text[start..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 {
            replaced += &text[done..start];
            replaced.push('0');
            done = start + digits;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_found_among_few_functions_and_among_many() {
        for count in [1, MOST_SEARCHES + 1, 20_000] {
            let functions =
                String::from_iter((0..count).map(|i| format!(".func f{i}() {{ ret; }}\n")));
            for (body, expected) in
                [("call f0; mov.u64 %r, f0x;", false), ("mov.u64 %r, f0;", true)]
            {
                let ptx = format!(".address_size 64\n{functions}.entry k() {{ {body} }}");
                assert_eq!(
                    Items::read(ptx.as_bytes()).unwrap().takes_a_function_address(),
                    expected
                );
            }
        }
    }
}
