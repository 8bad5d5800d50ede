//! Reads one item of lowered C. Bit-fields and pointers to functions are among the forms that it does not know.

use formats::cpp::{Tokens, is_in_word};
use formats::search;

use super::items::{Base, Declaration, Definition, Item, Member, Place, Rank, Record, Type};

/// No real declaration has more pointers, dimensions or anonymous members within one another.
const MAX_LEVELS: usize = 32;

/// The words before a type that say where a thing lives.
const STORAGE: [&str; 6] =
    ["typedef", "static", "__device__", "__managed__", "__constant__", "__var_used__"];

impl<'a> Item<'a> {
    /// Reads a kernel's parameters. The front end makes up a name for one that has none.
    pub fn parameters(&self) -> Option<Vec<Declaration<'a>>> {
        Parser::new(self).parameters(self.name)
    }

    /// Reads a variable or a typedef.
    pub fn declaration(&self) -> Option<Declaration<'a>> {
        Parser::new(self).top_level()
    }

    /// Reads a struct, a union or an enum.
    pub fn definition(&self) -> Option<Definition<'a>> {
        Parser::new(self).definition(self.packing)
    }

    /// The word that a function's first `return` ends with.
    pub fn returned_symbol(&self) -> Option<&'a str> {
        let statement = Tokens::new(self.rest, 0).skip_while(|token| *token != "return");
        statement.take_while(|token| *token != ";").filter(|token| is_word(token)).last()
    }
}

fn is_word(token: &str) -> bool {
    is_in_word(token.as_bytes()[0])
}

struct Parser<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    /// The place of the line that starts at `line_start`.
    place: Place<'a>,
    line_start: usize,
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
    fn new(item: &Item<'a>) -> Self {
        Self {
            text: item.rest,
            tokens: Tokens::new(item.rest, 0),
            place: item.place,
            line_start: 0,
        }
    }

    fn next(&mut self) -> Option<&'a str> {
        self.tokens.next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.eat(&[token])
    }

    fn expect(&mut self, tokens: &[&str]) -> Option<()> {
        self.tokens.eat(tokens).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        self.next().filter(|token| is_word(token))
    }

    /// The place of the last token.
    fn place(&mut self) -> Place<'a> {
        loop {
            let end = search::next(self.text.as_bytes(), self.line_start, b'\n');
            if end >= self.tokens.at {
                return self.place;
            }
            self.place.pass(&self.text[self.line_start..end]);
            self.line_start = end + 1;
        }
    }

    fn parameters(mut self, kernel: &str) -> Option<Vec<Declaration<'a>>> {
        while self.next()? != "void" {}
        self.expect(&[kernel, "("])?;
        let mut parameters = Vec::new();
        if self.tokens.eat(&["void", ")"]) {
            return Some(parameters);
        }
        loop {
            parameters.push(self.declaration()?);
            if !self.eat(",") {
                return self.eat(")").then_some(parameters);
            }
        }
    }

    fn top_level(mut self) -> Option<Declaration<'a>> {
        while STORAGE.contains(&self.tokens.peek()?) {
            self.next();
        }
        let declaration = self.aligned_declaration()?;
        matches!(self.next()?, ";" | "=").then_some(declaration)
    }

    fn definition(mut self, packing: Option<u64>) -> Option<Definition<'a>> {
        let keyword = self.next()?;
        let _name = self.word()?;
        if self.eat(";") {
            return Some(Definition::Incomplete);
        }
        self.expect(&["{"])?;
        if keyword == "enum" {
            return self.enumerators().map(Definition::Enum);
        }
        self.record(keyword, packing, 0).map(Definition::Record)
    }

    /// Reads from after the opening brace to the semicolon.
    fn record(&mut self, keyword: &str, packing: Option<u64>, depth: usize) -> Option<Record<'a>> {
        let mut record =
            Record { is_union: keyword == "union", members: Vec::new(), align: None, packing };
        while !self.eat("}") {
            let mut keywords = ["struct", "union"].into_iter().filter(|_| depth < MAX_LEVELS);
            if let Some(keyword) = keywords.find(|keyword| self.tokens.eat(&[keyword, "{"])) {
                let (place, inner) = (self.place(), self.record(keyword, packing, depth + 1)?);
                record.members.push(Member::Anonymous(place, inner));
                continue;
            }
            record.members.push(Member::Named(self.aligned_declaration()?));
            self.expect(&[";"])?;
        }
        while !self.eat(";") {
            self.record_attribute(&mut record)?;
        }
        Some(record)
    }

    fn record_attribute(&mut self, record: &mut Record) -> Option<()> {
        self.expect(&["__attribute__", "(", "("])?;
        if self.tokens.eat(&["__packed__", ")", ")"]) {
            record.packing = Some(1);
        } else {
            record.align = Some(self.alignment()?);
        }
        Some(())
    }

    /// Reads the rest of `__attribute__((__aligned__(8)))`.
    fn alignment(&mut self) -> Option<u64> {
        self.expect(&["__aligned__", "("])?;
        let bytes = self.word()?.parse().ok().filter(|bytes: &u64| bytes.is_power_of_two())?;
        self.expect(&[")", ")", ")"]).map(|()| bytes)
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

    fn aligned_declaration(&mut self) -> Option<Declaration<'a>> {
        let mut declaration = self.declaration()?;
        if self.tokens.eat(&["__attribute__", "(", "("]) {
            declaration.align = Some(self.alignment()?);
        }
        Some(declaration)
    }

    fn declaration(&mut self) -> Option<Declaration<'a>> {
        let mut ty = self.qualifiers().apply(self.named_type()?)?;
        for _ in 0..MAX_LEVELS {
            if !self.eat("*") {
                break;
            }
            ty = self.qualifiers().apply(Type::Pointer(ty.into()))?;
        }
        let to_array = self.tokens.eat(&["(", "*"]).then(|| self.qualifiers());
        let mut name = self.word()?;
        // This marks a struct that the kernel copies before it uses it.
        if name == "__val_param" {
            self.expect(&["("])?;
            name = self.word()?;
            self.expect(&[")"])?;
        }
        let place = self.place();
        if to_array.is_some() && !(self.eat(")") && self.tokens.peek() == Some("[")) {
            return None;
        }
        let mut lengths = Vec::new();
        while lengths.len() < MAX_LEVELS && self.eat("[") {
            lengths.push(self.word()?.parse().ok().filter(|length| *length > 0)?);
            self.expect(&["]"])?;
        }
        while let Some(length) = lengths.pop() {
            ty = Type::Array(ty.into(), length);
        }
        if let Some(qualifiers) = to_array {
            ty = qualifiers.apply(Type::Pointer(ty.into()))?;
        }
        Some(Declaration { name, ty, place, align: None })
    }

    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        loop {
            match self.tokens.peek() {
                Some("const") => qualifiers.is_const = true,
                Some("volatile") => qualifiers.is_volatile = true,
                Some("__restrict__") => {}
                _ => return qualifiers,
            }
            self.next();
        }
    }

    fn named_type(&mut self) -> Option<Type<'a>> {
        let before = self.tokens.clone();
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
                self.tokens = before;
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
