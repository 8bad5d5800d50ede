//! A PTX file with line information, cut into its declarations, its source files and their names.

use std::collections::HashSet;

use crate::ptx_items::{Item, Kind};
use crate::ptx_lexer::{Lexer, Token};

/// The one section that line information refers to. The others describe a whole file.
pub(crate) const NAMES_SECTION: &str = "debug_str";

#[derive(Default)]
pub struct Part<'a> {
    pub(crate) header: &'a str,
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) files: Vec<(u64, &'a str)>,
    pub(crate) names_section: Option<&'a str>,
    /// Its variables, its functions and the labels in that section.
    pub(crate) own_names: HashSet<&'a str>,
}

impl<'a> Part<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let mut lexer = Lexer::new(text.as_bytes());
        while lexer.next()? != Token::Directive("address_size") {}
        let _address_bits = lexer.next()?;
        let mut part = Self { header: text.get(..lexer.at)?, ..Self::default() };
        while let Some(token) = lexer.peek() {
            match token {
                Token::Directive("file") => part.read_file(&mut lexer)?,
                Token::Directive("section") => part.read_section(&mut lexer)?,
                _ => {
                    let item = Item::read(text, &mut lexer)?;
                    if !matches!(item.kind, Kind::Kernel | Kind::ExternalFunction) {
                        part.own_names.insert(item.name);
                    }
                    part.items.push(item);
                }
            }
        }
        Some(part)
    }

    /// The text of the kernel with this symbol.
    pub fn kernel(&self, symbol: &str) -> Option<&'a str> {
        let is_it =
            |item: &&Item| item.kind == Kind::Kernel && item.name == symbol && item.has_body();
        Some(self.items.iter().find(is_it)?.text)
    }

    /// The path of the source file that a `.loc` has this number for.
    pub fn file(&self, number: u64) -> Option<&'a str> {
        Some(self.files.iter().find(|(own, _)| *own == number)?.1)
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

    fn read_section(&mut self, lexer: &mut Lexer<'a>) -> Option<()> {
        let name = lexer.nth(1)?;
        let content = lexer.eat(b'{').then(|| lexer.block())??;
        if name == Token::Directive(NAMES_SECTION) {
            self.names_section = Some(str::from_utf8(content).ok()?);
            for token in Lexer::new(content) {
                if let Token::Word(label) = token
                    && label.starts_with('$')
                {
                    self.own_names.insert(label);
                }
            }
        }
        Some(())
    }
}
