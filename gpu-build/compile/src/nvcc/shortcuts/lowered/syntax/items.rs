//! The items of lowered C, and their types.

use formats::cpp::marker::{File, Marker};

/// A declaration or definition at the top level.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// Mangled, unless it is a plain name at global scope.
    pub name: &'a str,
    pub place: Place<'a>,
    /// The text from its start on.
    pub(super) rest: &'a str,
    /// The limit of the `#pragma pack` around it.
    pub(super) packing: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub file: File<'a>,
    pub line: u64,
}

#[derive(Debug, PartialEq)]
pub enum Type<'a> {
    Void,
    Base(Base),
    /// A struct, a union or an enum.
    Tagged(&'a str),
    Typedef(&'a str),
    Pointer(Box<Self>),
    /// Lowered C writes it as a pointer, so the parser never gives one.
    Reference(Box<Self>),
    Const(Box<Self>),
    Volatile(Box<Self>),
    Array(Box<Self>, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Bool,
    /// Without `signed` or `unsigned`.
    Char,
    Signed(Rank),
    Unsigned(Rank),
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

/// A parameter, a member, a variable or a typedef.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    /// Where its name is in the text that was compiled.
    pub place: Place<'a>,
    /// From `alignas`.
    pub align: Option<u64>,
}

pub enum Definition<'a> {
    /// It is only declared, since the code never looks inside it.
    Incomplete,
    Record(Record<'a>),
    /// Each enumerator's symbol and value. All the values fit an `int`.
    Enum(Vec<(&'a str, i64)>),
}

pub struct Record<'a> {
    pub is_union: bool,
    pub members: Vec<Member<'a>>,
    /// From `alignas` on the record itself.
    pub align: Option<u64>,
    /// No member is aligned to more than this.
    pub packing: Option<u64>,
}

pub enum Member<'a> {
    Named(Declaration<'a>),
    /// An anonymous struct or union.
    Anonymous(Place<'a>, Record<'a>),
}

impl<'a> Item<'a> {
    pub fn at(&self, place: Place<'a>) -> Self {
        Self { place, ..*self }
    }
}

impl Record<'_> {
    /// The highest `alignas` on it or on a member.
    pub fn stated_align(&self) -> u64 {
        let of_members = self.members.iter().filter_map(|member| match member {
            Member::Named(member) => member.align,
            Member::Anonymous(..) => None,
        });
        of_members.chain(self.align).max().unwrap_or(1)
    }
}

impl Type<'_> {
    /// Whether it is written `const`. A typedef may hide that.
    pub fn is_const(&self) -> bool {
        match self {
            Self::Array(element, _) => element.is_const(),
            other => matches!(other, Self::Const(_)),
        }
    }
}

impl<'a> Place<'a> {
    /// Moves past a whole line. Within a file, a marker may have a number alone.
    pub(super) fn pass(&mut self, line: &'a str) {
        if let Some(marker) = Marker::read(line) {
            *self = Self { file: marker.file, line: marker.line };
        } else {
            let number = line.strip_prefix("# ").and_then(|number| number.trim_end().parse().ok());
            self.line = number.unwrap_or(self.line.saturating_add(1));
        }
    }
}

/// Whether the front end invented the name, as it does `__T3`.
pub fn is_made_up(name: &str) -> bool {
    name.strip_prefix("__T").is_some_and(|number| number.parse::<u32>().is_ok())
}
