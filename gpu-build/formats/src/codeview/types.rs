//! Reads the section `.debug$T`, in which each type is a record, and is named by its index.

use std::collections::HashMap;

use super::builder::Builder;
use super::record::{Fields, Record};
use crate::dwarf::{Encoding, Id, Node, Tag};

/// Lower indices are the built-in types, which have no records.
const FIRST_INDEX: u32 = 0x1000;
const VOID: u32 = 0x03;
/// The built-in type with this bit is a pointer to the one without it.
const POINTER_64: u32 = 0x0600;
/// Of arrays and qualifiers within each other.
const MAX_DEPTH: usize = 64;

const LF_MODIFIER: u16 = 0x1001;
const LF_POINTER: u16 = 0x1002;
const LF_PROCEDURE: u16 = 0x1008;
pub(super) const LF_MFUNCTION: u16 = 0x1009;
const LF_ARGLIST: u16 = 0x1201;
const LF_ARRAY: u16 = 0x1503;
const LF_CLASS: u16 = 0x1504;
const LF_STRUCTURE: u16 = 0x1505;
const LF_UNION: u16 = 0x1506;
const LF_ENUM: u16 = 0x1507;
const LF_FUNC_ID: u16 = 0x1601;
const LF_STRING_ID: u16 = 0x1605;
const LF_UDT_SRC_LINE: u16 = 0x1606;

/// The properties of a struct, a union or an enum.
const HAS_CONSTRUCTOR_OR_ASSIGNMENT: u16 = 0x02 | 0x20;
const IS_DECLARATION: u16 = 0x80;
const HAS_UNIQUE_NAME: u16 = 0x200;

pub(super) struct Types<'a> {
    records: Vec<Record<'a>>,
    /// The index of the definition, for each declaration that has one.
    definitions: HashMap<u32, u32>,
}

/// The record of a struct, a union or an enum.
struct Header {
    properties: u16,
    underlying: u32,
    members: u32,
    size: u64,
    name: String,
    /// The same in a declaration and its definition.
    unique_name: String,
}

impl<'a> Types<'a> {
    pub fn new(records: Vec<Record<'a>>) -> Self {
        let mut this = Self { records, definitions: HashMap::new() };
        let headers = this.indices().filter_map(|index| Some((index, this.header(index)?)));
        let (declared, defined): (Vec<_>, Vec<_>) =
            headers.partition(|(_, header)| header.properties & IS_DECLARATION != 0);
        // Without a unique name, as in C, two types may have one name. Neither is then known to be meant.
        let mut by_name = HashMap::new();
        for (index, header) in &defined {
            by_name
                .entry(&header.unique_name)
                .and_modify(|one| *one = None)
                .or_insert(Some(*index));
        }
        for (index, header) in &declared {
            let definition = by_name.get(&header.unique_name).copied().flatten();
            this.definitions.extend(definition.map(|definition| (*index, definition)));
        }
        this
    }

    fn indices(&self) -> impl Iterator<Item = u32> + use<> {
        (FIRST_INDEX..u32::MAX).take(self.records.len())
    }

    pub fn record(&self, index: u32) -> Option<(u16, Fields<'a>)> {
        let record = self.records.get(index.checked_sub(FIRST_INDEX)? as usize)?;
        Some((record.kind, record.fields))
    }

    pub fn record_of(&self, kind: u16, index: u32) -> Option<Fields<'a>> {
        self.record(index).filter(|(own, _)| *own == kind).map(|(_, fields)| fields)
    }

    /// `None` for `void`. An index that is unknown gives a node that describes nothing.
    pub fn id(&self, index: u32) -> Option<Id> {
        let is_known = index < FIRST_INDEX || self.record(index).is_some();
        let index = if is_known { *self.definitions.get(&index).unwrap_or(&index) } else { 0 };
        (index != VOID).then_some(Id(index.into()))
    }

    /// The type of a function, whose symbol names either that or a record with its name.
    pub fn of_function(&self, index: u32) -> Option<Id> {
        let named = self.record_of(LF_FUNC_ID, index).and_then(|mut fields| fields.skip(4)?.u32());
        self.id(named.unwrap_or(index))
    }

    /// The types of a function's parameters. If it is variadic, the last is 0.
    pub fn arguments(&self, list: u32) -> Option<Vec<u32>> {
        let mut fields = self.record_of(LF_ARGLIST, list)?;
        (0..fields.u32()?).map(|_| fields.u32()).collect()
    }

    /// Whether the type is a reference to this class.
    pub fn is_reference_to(&self, index: u32, class: u32) -> bool {
        let referred = self.record_of(LF_POINTER, index).and_then(|mut fields| {
            let referred = fields.u32()?;
            (pointer_tag(fields.u32()?) != Tag::PointerType).then_some(referred)
        });
        referred.is_some_and(|referred| self.id(self.unqualified(referred)) == self.id(class))
    }

    fn unqualified(&self, index: u32) -> u32 {
        self.record_of(LF_MODIFIER, index).and_then(|mut fields| fields.u32()).unwrap_or(index)
    }

    pub fn add_to(&self, builder: &mut Builder) {
        for index in (0..FIRST_INDEX).filter(|index| matches!(index & !0xff, 0 | POINTER_64)) {
            builder.graph.insert(Id(index.into()), built_in(index));
        }
        let mut places = HashMap::new();
        for mut fields in self.indices().filter_map(|index| self.record_of(LF_UDT_SRC_LINE, index))
        {
            let mut read = || {
                let ty = fields.u32()?;
                let path = self.record_of(LF_STRING_ID, fields.u32()?)?.skip(4)?.name()?;
                places.insert(ty, (builder.file(&path), u64::from(fields.u32()?)))
            };
            read();
        }
        for index in self.indices() {
            let mut node = self.node(index, builder).unwrap_or_default();
            (node.file, node.line) = places.get(&index).copied().unzip();
            builder.graph.insert(Id(index.into()), node);
        }
    }

    /// `None` for a record that is damaged, or is of no use here.
    fn node(&self, index: u32, builder: &mut Builder) -> Option<Node> {
        let (kind, mut fields) = self.record(index)?;
        let tag = match kind {
            LF_MODIFIER => {
                let ty = self.id(fields.u32()?);
                let tag = if fields.u16()? & 1 == 1 { Tag::ConstType } else { Tag::VolatileType };
                return Some(Node { ty, ..Node::new(tag) });
            }
            LF_POINTER => {
                const IS_CONST: u32 = 1 << 10;
                let (ty, attributes) = (self.id(fields.u32()?), fields.u32()?);
                let pointer = Node { ty, ..Node::new(pointer_tag(attributes)) };
                if attributes & IS_CONST == 0 {
                    return Some(pointer);
                }
                return Some(Node { ty: Some(builder.add(pointer)), ..Node::new(Tag::ConstType) });
            }
            LF_ARRAY => {
                let element = fields.u32()?;
                let length = fields.skip(4)?.size()?.checked_div(self.size(element, 0)?)?;
                let range = Node { value: Some(length.into()), ..Node::new(Tag::SubrangeType) };
                let children = vec![builder.add(range)];
                return Some(Node { ty: self.id(element), children, ..Node::new(Tag::ArrayType) });
            }
            LF_PROCEDURE => return self.function(fields, builder),
            LF_CLASS => Tag::ClassType,
            LF_STRUCTURE => Tag::StructureType,
            LF_UNION => Tag::UnionType,
            LF_ENUM => Tag::EnumerationType,
            _ => return None,
        };
        let header = self.header(index)?;
        let mut node = Node { name: source_name(&header.name), ..Node::new(tag) };
        node.is_declaration = header.properties & IS_DECLARATION != 0;
        if !node.is_declaration {
            node.size = self.size(index, 0);
            node.ty = self.id(header.underlying).filter(|_| kind == LF_ENUM);
            node.is_returned_by_reference = header.properties & HAS_CONSTRUCTOR_OR_ASSIGNMENT != 0;
            // MSVC's vectors, such as `__m128`, are structs and unions that it passes in its own way.
            node.is_vector = header.name.strip_prefix("__m").is_some_and(is_vector_width);
            node.is_declaration =
                self.add_members(header.members, index, &mut node, builder).is_none();
        }
        Some(node)
    }

    fn function(&self, mut fields: Fields, builder: &mut Builder) -> Option<Node> {
        const C_CONVENTION: u8 = 0;
        const RETURNS_CLASS: u8 = 1;
        let mut node = Node { ty: self.id(fields.u32()?), ..Node::new(Tag::SubroutineType) };
        node.has_own_convention = fields.u8()? != C_CONVENTION;
        node.is_returned_by_reference = fields.u8()? & RETURNS_CLASS != 0;
        for argument in self.arguments(fields.skip(2)?.u32()?)? {
            node.children.push(builder.add(match argument {
                0 => Node::new(Tag::UnspecifiedParameters),
                _ => Node { ty: self.id(argument), ..Node::new(Tag::FormalParameter) },
            }));
        }
        Some(node)
    }

    fn header(&self, index: u32) -> Option<Header> {
        let (kind, mut fields) = self.record(index)?;
        let properties = fields.skip(2)?.u16()?;
        let (underlying, members, size) = match kind {
            LF_CLASS | LF_STRUCTURE => (VOID, fields.u32()?, fields.skip(8)?.size()?),
            LF_UNION => (VOID, fields.u32()?, fields.size()?),
            LF_ENUM => (fields.u32()?, fields.u32()?, 0),
            _ => return None,
        };
        let name = fields.name()?;
        let unique_name =
            if properties & HAS_UNIQUE_NAME == 0 { name.clone() } else { fields.name()? };
        Some(Header { properties, underlying, members, size, name, unique_name })
    }

    fn size(&self, index: u32, depth: usize) -> Option<u64> {
        let index = *self.definitions.get(&index).unwrap_or(&index);
        let Some((kind, mut fields)) = self.record(index) else { return built_in(index).size };
        match kind {
            _ if depth > MAX_DEPTH => None,
            LF_MODIFIER => self.size(fields.u32()?, depth + 1),
            LF_POINTER => Some(8),
            LF_ARRAY => fields.skip(8)?.size(),
            LF_ENUM => self.size(self.header(index)?.underlying, depth + 1),
            _ => Some(self.header(index)?.size),
        }
    }
}

fn is_vector_width(rest: &str) -> bool {
    ["64", "128", "256", "512"].iter().any(|width| rest.starts_with(width))
}

/// A pointer to a member is of no use here.
fn pointer_tag(attributes: u32) -> Tag {
    match attributes >> 5 & 7 {
        0 => Tag::PointerType,
        1 => Tag::ReferenceType,
        4 => Tag::RvalueReferenceType,
        _ => Tag::Other,
    }
}

/// A qualified name as source at global scope would write it. `None` if the compiler made it up.
pub(super) fn source_name(name: &str) -> Option<String> {
    let is_made_up = name.is_empty() || name.rsplit("::").next()?.starts_with('<');
    let name = name.replace("`anonymous namespace'::", "").replace("`anonymous-namespace'::", "");
    (!is_made_up).then(|| name.replace(',', ", "))
}

fn built_in(index: u32) -> Node {
    use Encoding::{Boolean, Float, Signed, SignedChar, Unsigned, UnsignedChar, Utf};
    if index & !0xff == POINTER_64 {
        let ty = Some(index & 0xff).filter(|index| *index != VOID).map(|index| Id(index.into()));
        return Node { ty, size: Some(8), ..Node::new(Tag::PointerType) };
    }
    let (name, encoding, size) = match index {
        0x30 => ("bool", Boolean, 1),
        0x70 => ("char", SignedChar, 1),
        0x10 | 0x68 => ("signed char", SignedChar, 1),
        0x20 | 0x69 => ("unsigned char", UnsignedChar, 1),
        0x7c => ("char8_t", Utf, 1),
        0x71 => ("wchar_t", Utf, 2),
        0x7a => ("char16_t", Utf, 2),
        0x7b => ("char32_t", Utf, 4),
        0x11 | 0x72 => ("short", Signed, 2),
        0x21 | 0x73 => ("unsigned short", Unsigned, 2),
        0x74 => ("int", Signed, 4),
        0x75 => ("unsigned int", Unsigned, 4),
        0x08 | 0x12 => ("long", Signed, 4),
        0x22 => ("unsigned long", Unsigned, 4),
        0x13 | 0x76 => ("long long", Signed, 8),
        0x23 | 0x77 => ("unsigned long long", Unsigned, 8),
        0x40 => ("float", Float, 4),
        0x41 => ("double", Float, 8),
        _ => return Node::default(),
    };
    let name = Some(name.to_owned());
    Node { name, encoding: Some(encoding), size: Some(size), ..Node::new(Tag::BaseType) }
}
