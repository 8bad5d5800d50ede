//! Reads the debug info in LLVM IR's text into the same graph as DWARF gives.
//!
//! LLVM prints each node on a line: `!7 = !DIDerivedType(tag: DW_TAG_member, name: "x", size: 32)`.
//! The text is read because LLVM's C API does not expose most of these fields.

use std::collections::{BTreeMap, HashMap};

use crate::dwarf::{Encoding, Graph, Id, Node, Tag};
use crate::mlir::{split_list, unescape};

/// Parameters have no node of their own in IR, so they get IDs above this one.
const FIRST_MADE_UP: u64 = 1 << 48;

/// The graph, and the source files by the numbers that its nodes have.
pub fn parse(text: &str) -> (Graph, BTreeMap<u64, String>) {
    let metadata = Metadata::read(text);
    let parameter_names = metadata.parameter_names();
    let mut graph = Graph::default();
    let mut files = BTreeMap::new();
    let mut made_up = FIRST_MADE_UP;
    for (&id, record) in &metadata.records {
        if record.kind == "!DIFile" {
            files.extend(record.string("filename").map(|name| (id.0, name)));
            continue;
        }
        let Some(mut node) = metadata.node(record) else { continue };
        if node.tag == Tag::Subprogram {
            // The first type is that of the result, so parameters count from 1.
            for (position, ty) in metadata.function_types(&node).iter().enumerate().skip(1) {
                let mut parameter = Node::new(Tag::FormalParameter);
                parameter.name = parameter_names.get(&(id, position as u64)).cloned().flatten();
                parameter.ty = reference(ty);
                made_up += 1;
                graph.insert(Id(made_up), parameter);
                node.children.push(Id(made_up));
            }
        }
        // A function has a compile unit only where it is defined.
        let defines_symbol = record.field("unit").is_some() || node.tag == Tag::Variable;
        if defines_symbol && let Some(symbol) = node.symbol.as_ref().or(node.name.as_ref()) {
            graph.symbols.insert(symbol.clone(), id);
        }
        graph.insert(id, node);
    }
    (graph, files)
}

/// The numbered nodes of the text.
#[derive(Default)]
pub(crate) struct Metadata<'a> {
    pub records: BTreeMap<Id, Record<'a>>,
    /// The items of each node such as `!{!3, null}`.
    lists: HashMap<Id, Vec<&'a str>>,
}

impl<'a> Metadata<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut this = Self::default();
        for line in text.lines() {
            let Some((name, body)) = line.split_once(" = ") else { continue };
            let Some(id) = reference(name) else { continue };
            let body = body.trim_start_matches("distinct ");
            if let Some(items) = body.strip_prefix("!{") {
                this.lists.insert(id, split_list(items));
            } else if let Some((kind, fields)) = body.split_once('(')
                && kind != "!DILocation"
            {
                this.records.insert(id, Record::read(kind, fields));
            }
        }
        this
    }

    /// The name of each parameter, by its function and its position. Only the local variable that
    /// stands for a parameter has the name.
    fn parameter_names(&self) -> HashMap<(Id, u64), Option<String>> {
        let mut names = HashMap::new();
        for record in self.records.values() {
            if let Some(function) = record.field("scope").and_then(reference)
                && let Some(position) = record.number("arg")
            {
                names.insert((function, position), record.string("name"));
            }
        }
        names
    }

    /// The items of the list that a field refers to.
    pub fn list(&self, record: &Record, field: &str) -> &[&'a str] {
        let id = record.field(field).and_then(reference);
        id.and_then(|id| self.lists.get(&id)).map_or(&[], Vec::as_slice)
    }

    /// The types of a function's result and parameters.
    fn function_types(&self, function: &Node) -> &[&'a str] {
        let record = function.ty.and_then(|ty| self.records.get(&ty));
        record.map_or(&[], |record| self.list(record, "types"))
    }

    /// `None` for a record that describes no type, function or global variable.
    fn node(&self, record: &Record) -> Option<Node> {
        let flags = record.field("flags").unwrap_or_default();
        let mut node = Node::new(record.tag()?);
        node.name = record.string("name");
        node.symbol = record.string("linkageName");
        node.ty = record.field("baseType").or(record.field("type")).and_then(reference);
        node.size = record.bytes("size");
        node.align = record.bytes("align");
        node.encoding = record.field("encoding").map(Encoding::from_name);
        node.file = record.field("file").and_then(reference).map(|id| id.0);
        node.line = record.number("line");
        let value = record.field("value").or(record.field("count"));
        node.value = value.and_then(|value| value.parse().ok());
        node.is_declaration = flags.contains("FwdDecl") || flags.contains("StaticMember");
        node.children =
            self.list(record, "elements").iter().copied().filter_map(reference).collect();
        if flags.contains("BitField") {
            node.bit_size = record.number("size");
            // LLVM does not print an offset of zero.
            node.bit_offset = Some(record.number("offset").unwrap_or(0));
        } else {
            node.offset = record.bytes("offset");
        }
        Some(node)
    }
}

/// A node that has named fields.
pub(crate) struct Record<'a> {
    /// Such as `!DIDerivedType`.
    pub kind: &'a str,
    /// Each field's name and value.
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Record<'a> {
    fn read(kind: &'a str, text: &'a str) -> Self {
        let fields = split_list(text).into_iter().filter_map(|field| field.split_once(": "));
        Self { kind, fields: fields.collect() }
    }

    fn tag(&self) -> Option<Tag> {
        Some(match self.kind {
            "!DIBasicType" => Tag::BaseType,
            "!DISubrange" => Tag::SubrangeType,
            "!DIEnumerator" => Tag::Enumerator,
            "!DISubroutineType" => Tag::SubroutineType,
            "!DISubprogram" => Tag::Subprogram,
            "!DIGlobalVariable" => Tag::Variable,
            _ => Tag::from_name(self.field("tag")?),
        })
    }

    pub fn field(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.fields.iter().rfind(|(known, _)| *known == name)?;
        Some(value)
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    /// A size or an offset in bytes. LLVM gives them in bits.
    pub fn bytes(&self, name: &str) -> Option<u64> {
        Some(self.number(name)? / 8)
    }

    /// An empty string counts as absent.
    pub fn string(&self, name: &str) -> Option<String> {
        let escaped = self.field(name)?.strip_prefix('"')?.strip_suffix('"')?;
        let bytes = unescape(escaped)?;
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The node that text such as `!7` refers to.
pub(crate) fn reference(text: &str) -> Option<Id> {
    text.strip_prefix('!')?.parse().ok().map(Id)
}
