//! Reads DWARF into a plain graph of types, functions and variables.

mod codes;
mod entries;
mod file_names;
mod values;

use std::collections::{HashMap, HashSet};

pub use codes::{Encoding, Tag};
pub use entries::{parse, parse_whole};
pub use file_names::file_names;

/// An entry's offset in `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub tag: Tag,
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub ty: Option<Id>,
    pub size: Option<u64>,
    pub align: Option<u64>,
    /// An alignment that a struct has at least, where its real one is not stated.
    pub least_align: Option<u64>,
    pub encoding: Option<Encoding>,
    pub file: Option<u64>,
    pub line: Option<u64>,
    /// A member's offset in bytes.
    pub offset: Option<u64>,
    pub bit_size: Option<u64>,
    /// From the top of the member's storage; negative in a packed struct.
    pub bit_offset_from_top: Option<i64>,
    /// From the start of the struct.
    pub bit_offset: Option<u64>,
    /// An enumerator's value, or a subrange's length.
    pub value: Option<i128>,
    pub is_declaration: bool,
    /// Whether the compiler made it up, as it does `this`.
    pub is_artificial: bool,
    /// Whether a member function is `= default` where its class declares it.
    pub is_defaulted: bool,
    /// Whether the compiler says that a class is passed by a hidden pointer. gcc does not say.
    pub is_passed_by_reference: bool,
    /// Whether MSVC returns a class, or a function's result, by a hidden pointer however small it is.
    pub is_returned_by_reference: bool,
    /// Whether a function is said to have another calling convention than C's. gcc does not say.
    pub has_own_convention: bool,
    /// Whether a type is one of the processor's vectors, such as `__m128`.
    pub is_vector: bool,
    /// The entry that this one completes, and that has what this one leaves out.
    pub origin: Option<Id>,
    /// Its scope.
    pub parent: Option<Id>,
    pub children: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct Graph {
    nodes: HashMap<Id, Node>,
    /// Functions and variables outside functions, by symbol.
    pub symbols: HashMap<String, Id>,
    /// The files, by number, where a type with a name such as `float4` may be someone else's.
    pub foreign_files: HashSet<u64>,
}

impl Graph {
    pub fn get(&self, id: Id) -> Option<&Node> {
        self.nodes.get(&id)
    }

    /// Finds the function or variable that has this symbol.
    pub fn by_symbol(&self, symbol: &str) -> Option<&Node> {
        self.get(*self.symbols.get(symbol)?)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().map(|(id, node)| (*id, node))
    }

    /// The type, then what it refers to, and so on. Damaged debug info could loop.
    pub fn chain(&self, ty: Option<Id>) -> impl Iterator<Item = (Id, &Node)> {
        let get = |id: Option<Id>| Some((id?, self.get(id?)?));
        std::iter::successors(get(ty), move |(_, node)| get(node.ty)).take(200)
    }

    /// The type behind typedefs and qualifiers.
    pub fn resolve(&self, ty: Option<Id>) -> Option<(Id, &Node)> {
        self.chain(ty).find(|(_, node)| !node.is_transparent())
    }

    pub fn is_const(&self, ty: Option<Id>) -> bool {
        let mut outer = self
            .chain(ty)
            .take_while(|(_, node)| node.is_transparent() || node.tag == Tag::ArrayType);
        outer.any(|(_, node)| node.tag == Tag::ConstType)
    }

    pub fn renumber_lines(&mut self, renumber: impl Fn(u64) -> u64) {
        self.nodes.values_mut().for_each(|node| node.line = node.line.map(&renumber));
    }

    pub fn make_char_unsigned(&mut self) {
        let is_char =
            |node: &&mut Node| node.tag == Tag::BaseType && node.name.as_deref() == Some("char");
        for node in self.nodes.values_mut().filter(is_char) {
            node.encoding = Some(Encoding::UnsignedChar);
        }
    }

    pub fn change(&mut self, id: Id, change: impl FnOnce(&mut Node)) {
        self.nodes.entry(id).and_modify(change);
    }

    pub fn insert(&mut self, id: Id, node: Node) {
        self.nodes.insert(id, node);
    }

    pub fn children<'a>(&'a self, node: &'a Node, tag: Tag) -> impl Iterator<Item = &'a Node> {
        node.children.iter().filter_map(|id| self.get(*id)).filter(move |child| child.tag == tag)
    }
}

impl Node {
    pub fn is_pointer(&self) -> bool {
        matches!(self.tag, Tag::PointerType | Tag::ReferenceType | Tag::RvalueReferenceType)
    }

    pub fn is_transparent(&self) -> bool {
        matches!(self.tag, Tag::Typedef | Tag::ConstType | Tag::VolatileType | Tag::RestrictType)
    }

    pub fn new(tag: Tag) -> Self {
        Self { tag, ..Self::default() }
    }
}
