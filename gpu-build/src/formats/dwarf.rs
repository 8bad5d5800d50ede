//! Reads DWARF into a plain graph of types, functions and variables.

use std::collections::{HashMap, HashSet};

use gimli::{
    AttributeValue, DebugAbbrev, DebugInfo, DebugStr, DwAte, DwTag, EndianSlice, LittleEndian,
    Reader,
};

/// An entry's offset in `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(pub u64);

#[derive(Debug)]
pub(crate) struct Node {
    pub tag: DwTag,
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub ty: Option<Id>,
    pub size: Option<u64>,
    pub align: Option<u64>,
    pub encoding: Option<DwAte>,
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
    pub children: Vec<Id>,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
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
            .take_while(|(_, node)| node.is_transparent() || node.tag == gimli::DW_TAG_array_type);
        outer.any(|(_, node)| node.tag == gimli::DW_TAG_const_type)
    }

    pub fn renumber_lines(&mut self, renumber: impl Fn(u64) -> u64) {
        self.nodes.values_mut().for_each(|node| node.line = node.line.map(&renumber));
    }

    pub fn insert(&mut self, id: Id, node: Node) {
        self.nodes.insert(id, node);
    }

    pub fn children<'a>(&'a self, node: &'a Node, tag: DwTag) -> impl Iterator<Item = &'a Node> {
        node.children.iter().filter_map(|id| self.get(*id)).filter(move |child| child.tag == tag)
    }
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// PTX has its strings inline.
pub(crate) fn parse(abbrev: &[u8], info: &[u8]) -> Result<Graph, String> {
    read(abbrev, info, DebugStr::new(&[], LittleEndian))
        .map_err(|error| format!("unreadable debug info: {error}"))
}

fn read(abbrev: &[u8], info: &[u8], strings: DebugStr<Bytes>) -> gimli::Result<Graph> {
    let mut graph = Graph::default();
    let mut units = DebugInfo::new(info, LittleEndian).units();
    while let Some(unit) = units.next()? {
        let base = unit.offset().0 as u64;
        let abbreviations = unit.abbreviations(&DebugAbbrev::new(abbrev, LittleEndian))?;
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        // The open entries; `None` for one that is of no interest.
        let mut parents: Vec<Option<(Id, DwTag)>> = Vec::new();
        while !entries.is_empty() {
            let id = Id(base + entries.next_offset().0 as u64);
            let Some(abbreviation) = entries.read_abbreviation()? else {
                parents.pop();
                continue;
            };
            let (tag, parent) = (abbreviation.tag(), parents.last().copied().flatten());
            let in_scope =
                matches!(parent, Some((_, gimli::DW_TAG_compile_unit | gimli::DW_TAG_namespace)));
            let is_wanted = match tag {
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => false,
                gimli::DW_TAG_variable => in_scope,
                gimli::DW_TAG_formal_parameter => parent.is_some(),
                _ => true,
            };
            if abbreviation.has_children() {
                parents.push(is_wanted.then_some((id, tag)));
            }
            if !is_wanted {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut node = Node::new(tag);
            for spec in abbreviation.attributes() {
                node.set(&entries.read_attribute(*spec)?, base, &strings);
            }
            if in_scope
                && matches!(tag, gimli::DW_TAG_subprogram | gimli::DW_TAG_variable)
                && !node.is_declaration
            {
                graph.symbols.extend(
                    node.symbol.as_ref().or(node.name.as_ref()).map(|symbol| (symbol.clone(), id)),
                );
            } else if let Some(parent) = parent.and_then(|(parent, _)| graph.nodes.get_mut(&parent))
            {
                parent.children.push(id);
            }
            graph.nodes.insert(id, node);
        }
    }
    Ok(graph)
}

impl Node {
    pub fn is_transparent(&self) -> bool {
        matches!(
            self.tag,
            gimli::DW_TAG_typedef
                | gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type
        )
    }

    pub fn new(tag: DwTag) -> Self {
        Self {
            tag,
            name: None,
            symbol: None,
            ty: None,
            size: None,
            align: None,
            encoding: None,
            file: None,
            line: None,
            offset: None,
            bit_size: None,
            bit_offset_from_top: None,
            bit_offset: None,
            value: None,
            is_declaration: false,
            children: Vec::new(),
        }
    }

    fn set(&mut self, attribute: &gimli::Attribute<Bytes>, base: u64, strings: &DebugStr<Bytes>) {
        let raw = attribute.raw_value();
        let text = || {
            raw.string_value(strings).map(|text| String::from_utf8_lossy(text.slice()).into_owned())
        };
        let number = || raw.udata_value();
        match attribute.name() {
            gimli::DW_AT_name => self.name = text().filter(|name| !name.is_empty()),
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => self.symbol = text(),
            gimli::DW_AT_type => {
                self.ty = match raw {
                    AttributeValue::UnitRef(offset) => Some(Id(base.wrapping_add(offset.0 as u64))),
                    AttributeValue::DebugInfoRef(offset) => Some(Id(offset.0 as u64)),
                    _ => None,
                }
            }
            gimli::DW_AT_byte_size => self.size = number(),
            gimli::DW_AT_alignment => self.align = number(),
            gimli::DW_AT_encoding => self.encoding = raw.u8_value().map(DwAte),
            gimli::DW_AT_decl_file => self.file = number(),
            gimli::DW_AT_decl_line => self.line = number(),
            gimli::DW_AT_data_member_location => {
                self.offset = number().or_else(|| {
                    let mut expression = raw.exprloc_value()?.0;
                    (expression.read_u8().ok()? == gimli::DW_OP_plus_uconst.0)
                        .then(|| expression.read_uleb128().ok())?
                });
            }
            gimli::DW_AT_bit_size => self.bit_size = number(),
            gimli::DW_AT_bit_offset => {
                self.bit_offset_from_top = number().map(|bits| bits as i64).or(raw.sdata_value())
            }
            gimli::DW_AT_data_bit_offset => self.bit_offset = number(),
            gimli::DW_AT_const_value | gimli::DW_AT_count => {
                self.value = number().map(i128::from).or(raw.sdata_value().map(i128::from));
            }
            gimli::DW_AT_upper_bound => self.value = number().map(|last| i128::from(last) + 1),
            gimli::DW_AT_declaration => self.is_declaration = true,
            _ => {}
        }
    }
}
