//! Reads one item of lowered C. Bit-fields, members without names, pointers to arrays and functions,
//! and attributes on members are among the forms that it does not know.

use super::{Base, Declaration, Definition, Rank, Record, Type};
use crate::literal::{self, is_in_word};

/// No real declaration has more pointers or dimensions.
const MAX_LEVELS: usize = 32;

/// The words before a type that say where a thing lives.
const STORAGE: [&str; 6] =
    ["typedef", "static", "__device__", "__managed__", "__constant__", "__var_used__"];

#[derive(Clone)]
pub(super) struct Parser<'a> {
    text: &'a str,
    at: usize,
}

/// Its tokens, without directives.
impl<'a> Iterator for Parser<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            match self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                b'#' => self.at += self.text[self.at..].find('\n')?,
                _ => break,
            }
        }
        let start = self.at;
        self.at = literal::skip(self.text, start)?;
        self.text.get(start..self.at)
    }
}

#[derive(Default)]
struct Qualifiers {
    is_const: bool,
    is_volatile: bool,
}

impl Qualifiers {
    /// Compilers differ in the order in which they describe the two together.
    fn apply(self, ty: Type) -> Option<Type> {
        match (self.is_const, self.is_volatile) {
            (false, false) => Some(ty),
            (true, false) => Some(Type::Const(ty.into())),
            (false, true) => Some(Type::Volatile(ty.into())),
            (true, true) => None,
        }
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        let mut ahead = self.clone();
        let is_there = ahead.next() == Some(token);
        if is_there {
            *self = ahead;
        }
        is_there
    }

    fn expect(&mut self, tokens: &[&str]) -> Option<()> {
        tokens.iter().all(|token| self.eat(token)).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        self.next().filter(|token| is_in_word(token.as_bytes()[0]))
    }

    pub fn parameters(mut self, kernel: &str) -> Option<Vec<Declaration<'a>>> {
        while self.next()? != "void" {}
        self.expect(&[kernel, "("])?;
        let mut parameters = Vec::new();
        if self.clone().expect(&["void", ")"]).is_some() {
            return Some(parameters);
        }
        loop {
            parameters.push(self.declaration()?);
            if !self.eat(",") {
                return self.eat(")").then_some(parameters);
            }
        }
    }

    pub fn top_level(mut self) -> Option<Declaration<'a>> {
        while STORAGE.contains(&self.peek()?) {
            self.next();
        }
        let declaration = self.declaration()?;
        matches!(self.next()?, ";" | "=").then_some(declaration)
    }

    /// The word that a function's first `return` ends with.
    pub fn returned_symbol(mut self) -> Option<&'a str> {
        while self.next()? != "return" {}
        let words = self.take_while(|token| *token != ";");
        words.filter(|token| is_in_word(token.as_bytes()[0])).last()
    }

    pub fn definition(mut self, packing: Option<u64>) -> Option<Definition<'a>> {
        let keyword = self.next()?;
        let _name = self.word()?;
        if self.eat(";") {
            return Some(Definition::Incomplete);
        }
        self.expect(&["{"])?;
        if keyword == "enum" {
            return self.enumerators().map(Definition::Enum);
        }
        let mut record =
            Record { is_union: keyword == "union", members: Vec::new(), align: None, packing };
        while !self.eat("}") {
            record.members.push(self.declaration()?);
            self.expect(&[";"])?;
        }
        while !self.eat(";") {
            self.record_attribute(&mut record)?;
        }
        Some(Definition::Record(record))
    }

    fn record_attribute(&mut self, record: &mut Record) -> Option<()> {
        self.expect(&["__attribute__", "(", "("])?;
        if self.eat("__packed__") {
            record.packing = Some(1);
        } else {
            self.expect(&["__aligned__", "("])?;
            record.align = Some(self.word()?.parse().ok()?);
            self.expect(&[")"])?;
        }
        self.expect(&[")", ")"])
    }

    fn enumerators(&mut self) -> Option<Vec<(&'a str, i64)>> {
        let mut values = Vec::new();
        let mut value = 0;
        loop {
            let symbol = self.word()?;
            if self.eat("=") {
                value = self.integer()?;
            }
            i32::try_from(value).ok()?;
            values.push((symbol, value));
            value += 1;
            if !self.eat(",") {
                return self.expect(&["}", ";"]).map(|()| values);
            }
        }
    }

    /// `3` or `(-3)`. One with a suffix is no `int`.
    fn integer(&mut self) -> Option<i64> {
        if !self.eat("(") {
            return self.word()?.parse().ok();
        }
        self.expect(&["-"])?;
        let magnitude: i64 = self.word()?.parse().ok()?;
        self.expect(&[")"])?;
        Some(-magnitude)
    }

    fn declaration(&mut self) -> Option<Declaration<'a>> {
        let mut ty = self.qualifiers().apply(self.named_type()?)?;
        for _ in 0..MAX_LEVELS {
            if !self.eat("*") {
                break;
            }
            ty = self.qualifiers().apply(Type::Pointer(ty.into()))?;
        }
        let mut name = self.word()?;
        // This marks a struct that the kernel copies before it uses it.
        if name == "__val_param" {
            self.expect(&["("])?;
            name = self.word()?;
            self.expect(&[")"])?;
        }
        let mut lengths = Vec::new();
        while lengths.len() < MAX_LEVELS && self.eat("[") {
            lengths.push(self.word()?.parse().ok().filter(|length| *length > 0)?);
            self.expect(&["]"])?;
        }
        while let Some(length) = lengths.pop() {
            ty = Type::Array(ty.into(), length);
        }
        Some(Declaration { name, ty })
    }

    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        loop {
            match self.peek() {
                Some("const") => qualifiers.is_const = true,
                Some("volatile") => qualifiers.is_volatile = true,
                Some("__restrict__") => {}
                _ => return qualifiers,
            }
            self.next();
        }
    }

    fn named_type(&mut self) -> Option<Type<'a>> {
        let before = self.clone();
        Some(match self.word()? {
            "struct" | "union" | "enum" => Type::Tagged(self.word()?),
            "void" => Type::Void,
            "__nv_bool" => Type::Base(Base::Bool),
            "char" => Type::Base(Base::Char),
            "float" => Type::Base(Base::Float),
            "double" => Type::Base(Base::Double),
            "signed" => Type::Base(Base::Signed(self.rank())),
            "unsigned" => Type::Base(Base::Unsigned(self.rank())),
            "short" | "int" | "long" => {
                *self = before;
                Type::Base(Base::Signed(self.rank()))
            }
            name => Type::Typedef(name),
        })
    }

    fn rank(&mut self) -> Rank {
        let rank = if self.eat("char") {
            Rank::Char
        } else if self.eat("short") {
            Rank::Short
        } else if !self.eat("long") {
            Rank::Int
        } else if self.eat("long") {
            Rank::LongLong
        } else {
            Rank::Long
        };
        self.eat("int");
        rank
    }
}
