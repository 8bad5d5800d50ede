//! Reads the entries of `.debug_info` into a graph.
//!
//! The section is a run of units, each a header and a tree of entries. An entry starts with the number
//! of an abbreviation in `.debug_abbrev`, which gives its tag and the names and forms of its attributes.

use std::collections::{BTreeSet, HashMap};

use super::values::{IMPLICIT_CONSTANT, Reader, Unit, Value};
use super::{Encoding, Graph, Id, Node, Tag};

const NAME: u64 = 0x03;
const BYTE_SIZE: u64 = 0x0b;
const BIT_OFFSET: u64 = 0x0c;
const BIT_SIZE: u64 = 0x0d;
const CONST_VALUE: u64 = 0x1c;
const UPPER_BOUND: u64 = 0x2f;
const ABSTRACT_ORIGIN: u64 = 0x31;
const ARTIFICIAL: u64 = 0x34;
const CALLING_CONVENTION: u64 = 0x36;
const COUNT: u64 = 0x37;
const DATA_MEMBER_LOCATION: u64 = 0x38;
const DECL_FILE: u64 = 0x3a;
const DECL_LINE: u64 = 0x3b;
const DECLARATION: u64 = 0x3c;
const ENCODING: u64 = 0x3e;
const SPECIFICATION: u64 = 0x47;
const TYPE: u64 = 0x49;
const DATA_BIT_OFFSET: u64 = 0x6b;
const LINKAGE_NAME: u64 = 0x6e;
const ALIGNMENT: u64 = 0x88;
const DEFAULTED: u64 = 0x8b;
const MIPS_LINKAGE_NAME: u64 = 0x2007;
const GNU_VECTOR: u64 = 0x2107;

/// The operation with which DWARF 2 gives a member's offset.
const ADD_CONSTANT: u8 = 0x23;

/// The values of `CALLING_CONVENTION` and `DEFAULTED` that matter.
const PASS_BY_REFERENCE: u64 = 4;
const FIRST_VENDOR_CONVENTION: u64 = 0x40;
const DEFAULTED_IN_CLASS: u64 = 1;

/// What the entries refer to.
#[derive(Clone, Copy)]
struct Sections<'a> {
    abbrev: &'a [u8],
    strings: &'a [u8],
    /// Whether the insides of functions are kept too.
    keeps_all: bool,
}

struct Abbreviation {
    tag: Tag,
    has_children: bool,
    attributes: Vec<Attribute>,
}

struct Attribute {
    name: u64,
    form: u64,
    /// The value, if the form is [`IMPLICIT_CONSTANT`].
    constant: Option<i128>,
}

/// Parses the two debug sections of PTX, which has its strings inline.
pub fn parse(abbrev: &[u8], info: &[u8]) -> Result<Graph, String> {
    read(info, Sections { abbrev, strings: &[], keeps_all: false })
}

/// Parses a host compiler's debug info, which describes one thing in several entries.
pub fn parse_whole(abbrev: &[u8], info: &[u8], strings: &[u8]) -> Result<Graph, String> {
    let mut graph = read(info, Sections { abbrev, strings, keeps_all: true })?;
    let mut completing = BTreeSet::new();
    completing.extend(graph.nodes().filter(|(_, node)| node.origin.is_some()).map(|(id, _)| id));
    for id in completing {
        inherit(&mut graph, id);
    }
    Ok(graph)
}

/// Gives a definition what only its declaration has. A function is then found by that one's name.
fn inherit(graph: &mut Graph, id: Id) -> Option<()> {
    let mut node = graph.nodes.remove(&id)?;
    if let Some(origin) = node.origin.and_then(|origin| graph.get(origin)) {
        node.name = node.name.or(origin.name.clone());
        node.symbol = node.symbol.or(origin.symbol.clone());
        node.ty = node.ty.or(origin.ty);
        node.file = node.file.or(origin.file);
        node.line = node.line.or(origin.line);
        node.parent = origin.parent;
    }
    if let Some(symbol) = node.symbol.as_ref().or(node.name.as_ref())
        && node.tag == Tag::Subprogram
    {
        graph.symbols.entry(symbol.clone()).or_insert(id);
    }
    graph.insert(id, node);
    Some(())
}

fn read(info: &[u8], sections: Sections) -> Result<Graph, String> {
    let mut graph = Graph::default();
    let mut rest = Reader(info);
    while !rest.0.is_empty() {
        let start = info.len() - rest.0.len();
        read_unit(&mut rest, start as u64, sections, &mut graph).ok_or_else(|| {
            format!(
                "unreadable debug info: the unit at byte {start} is damaged, or is not DWARF 2 to 5"
            )
        })?;
    }
    Ok(graph)
}

fn read_unit(
    section: &mut Reader,
    start: u64,
    sections: Sections,
    graph: &mut Graph,
) -> Option<()> {
    let length = section.fixed(4)?;
    let mut body = Reader(section.bytes(length as usize)?);
    let version = body.fixed(2)?;
    let (table_offset, address_bytes) = match version {
        2..=4 => (body.fixed(4)?, body.fixed(1)?),
        5 => {
            let _unit_type = body.fixed(1)?;
            let address_bytes = body.fixed(1)?;
            (body.fixed(4)?, address_bytes)
        }
        _ => return None,
    };
    let abbreviations = read_abbreviations(Reader(sections.abbrev.get(table_offset as usize..)?))?;
    let unit = Unit { start, version, address_bytes: address_bytes as usize };
    let end = start + 4 + length;

    // The entries that are open around the next one. One that was passed over is `None`.
    let mut parents: Vec<Option<(Id, Tag)>> = Vec::new();
    while !body.0.is_empty() {
        let id = Id(end - body.0.len() as u64);
        let code = body.unsigned()?;
        if code == 0 {
            parents.pop();
            continue;
        }
        let abbreviation = abbreviations.get(&code)?;
        let parent = parents.last().copied().flatten();
        let is_kept = sections.keeps_all || is_wanted(abbreviation.tag, parent);
        let mut node = Node::new(abbreviation.tag);
        node.parent = parent.map(|(id, _)| id);
        for attribute in &abbreviation.attributes {
            let value = match attribute.constant {
                Some(constant) => Value::Number(constant),
                None => body.value(attribute.form, &unit)?,
            };
            if is_kept {
                set(&mut node, attribute.name, with_text(value, sections.strings));
            }
        }
        if abbreviation.has_children {
            parents.push(is_kept.then_some((id, abbreviation.tag)));
        }
        if is_kept {
            add(graph, id, node, parent);
        }
    }
    Some(())
}

fn read_abbreviations(mut table: Reader) -> Option<HashMap<u64, Abbreviation>> {
    let mut abbreviations = HashMap::new();
    while !table.0.is_empty() {
        let code = table.unsigned()?;
        if code == 0 {
            break;
        }
        let tag = Tag::from_number(table.unsigned()?);
        let has_children = table.fixed(1)? != 0;
        let mut attributes = Vec::new();
        loop {
            let name = table.unsigned()?;
            let form = table.unsigned()?;
            if name == 0 {
                break;
            }
            let constant = if form == IMPLICIT_CONSTANT { Some(table.signed()?) } else { None };
            attributes.push(Attribute { name, form, constant });
        }
        abbreviations.insert(code, Abbreviation { tag, has_children, attributes });
    }
    Some(abbreviations)
}

fn is_outside_functions(parent: Option<(Id, Tag)>) -> bool {
    matches!(parent, Some((_, Tag::CompileUnit | Tag::Namespace)))
}

/// Most entries describe the insides of functions, which say nothing of an interface.
fn is_wanted(tag: Tag, parent: Option<(Id, Tag)>) -> bool {
    match tag {
        Tag::LexicalBlock | Tag::InlinedSubroutine => false,
        Tag::Variable => is_outside_functions(parent),
        Tag::FormalParameter => parent.is_some(),
        _ => true,
    }
}

/// A function or variable is found by its symbol, and anything else through its parent.
fn add(graph: &mut Graph, id: Id, node: Node, parent: Option<(Id, Tag)>) {
    let has_symbol = matches!(node.tag, Tag::Subprogram | Tag::Variable) && !node.is_declaration;
    if has_symbol && is_outside_functions(parent) {
        if let Some(symbol) = node.symbol.as_ref().or(node.name.as_ref()) {
            graph.symbols.insert(symbol.clone(), id);
        }
    } else if let Some(parent) = parent.and_then(|(parent, _)| graph.nodes.get_mut(&parent)) {
        parent.children.push(id);
    }
    graph.insert(id, node);
}

/// Looks up a text that the entry only points to.
fn with_text<'a>(value: Value<'a>, strings: &'a [u8]) -> Value<'a> {
    let Value::TextAt(offset) = value else { return value };
    let text = strings.get(offset as usize..).and_then(|rest| Reader(rest).text());
    text.map_or(Value::Other, Value::Text)
}

fn set(node: &mut Node, attribute: u64, value: Value) {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    match (attribute, value) {
        (DECLARATION, _) => node.is_declaration = true,
        (GNU_VECTOR, _) => node.is_vector = true,
        (ARTIFICIAL, _) => node.is_artificial = true,
        (SPECIFICATION | ABSTRACT_ORIGIN, Value::Entry(offset)) => node.origin = Some(Id(offset)),
        (NAME, Value::Text(name)) if !name.is_empty() => node.name = Some(text(name)),
        (LINKAGE_NAME | MIPS_LINKAGE_NAME, Value::Text(name)) => node.symbol = Some(text(name)),
        (TYPE, Value::Entry(offset)) => node.ty = Some(Id(offset)),
        (DATA_MEMBER_LOCATION, Value::Block([ADD_CONSTANT, operand @ ..])) => {
            node.offset = Reader(operand).unsigned();
        }
        (CONST_VALUE | COUNT, Value::Number(number)) => node.value = Some(number),
        // A negative one may come as 64 unsigned bits.
        (BIT_OFFSET, Value::Number(number)) => node.bit_offset_from_top = Some(number as i64),
        (_, Value::Number(number)) => {
            if let Ok(number) = number.try_into() {
                set_unsigned(node, attribute, number);
            }
        }
        _ => {}
    }
}

fn set_unsigned(node: &mut Node, attribute: u64, number: u64) {
    match attribute {
        CALLING_CONVENTION => {
            node.is_passed_by_reference = number == PASS_BY_REFERENCE;
            node.has_own_convention = number >= FIRST_VENDOR_CONVENTION;
        }
        DEFAULTED => node.is_defaulted = number == DEFAULTED_IN_CLASS,
        BYTE_SIZE => node.size = Some(number),
        ALIGNMENT => node.align = Some(number),
        ENCODING => node.encoding = Some(Encoding::from_number(number)),
        DECL_FILE => node.file = Some(number),
        DECL_LINE => node.line = Some(number),
        DATA_MEMBER_LOCATION => node.offset = Some(number),
        BIT_SIZE => node.bit_size = Some(number),
        DATA_BIT_OFFSET => node.bit_offset = Some(number),
        UPPER_BOUND => node.value = Some(i128::from(number) + 1),
        _ => {}
    }
}
