//! Reads the debug info in LLVM IR's text into the same graph as DWARF gives.
//!
//! LLVM prints each node on a line: `!7 = !DIDerivedType(tag: DW_TAG_member, name: "x", size: 32)`.
//! Its C API does not expose most of these fields.

use std::collections::{BTreeMap, HashMap};

use gimli::{DwAte, DwTag};

use super::dwarf::{Graph, Id, Node};
use super::mlir::split_list;

/// Parameters have no node of their own in IR, and get IDs from here up.
const FIRST_MADE_UP: u64 = 1 << 48;

type Fields<'a> = HashMap<&'a str, &'a str>;

/// The graph, and the source files by the numbers that its nodes have.
pub(crate) fn parse(text: &str) -> (Graph, BTreeMap<u64, String>) {
    let mut records = BTreeMap::new();
    let mut lists = HashMap::new();
    for (id, body) in text
        .lines()
        .filter_map(|line| line.split_once(" = "))
        .filter_map(|(id, body)| Some((reference(id)?, body)))
    {
        let body = body.trim_start_matches("distinct ");
        if let Some(items) = body.strip_prefix("!{") {
            lists.insert(id, split_list(items));
        } else if let Some((kind, fields)) =
            body.split_once('(').filter(|(kind, _)| *kind != "!DILocation")
        {
            records.insert(
                id,
                (
                    kind,
                    split_list(fields)
                        .into_iter()
                        .filter_map(|field| field.split_once(": "))
                        .collect::<Fields>(),
                ),
            );
        }
    }
    let list = |fields: &Fields, name| {
        fields.get(name).and_then(|id| lists.get(&reference(id)?)).cloned().unwrap_or_default()
    };
    let arguments = records.values().filter_map(|(_, fields)| {
        Some(((reference(fields.get("scope")?)?, number(fields, "arg")?), string(fields, "name")))
    });
    let arguments: HashMap<_, _> = arguments.collect();
    let mut graph = Graph::default();
    let mut files = BTreeMap::new();
    let mut made_up = FIRST_MADE_UP;
    for (&id, (kind, fields)) in &records {
        let flags = fields.get("flags").copied().unwrap_or_default();
        let mut node = Node::new(match *kind {
            "!DIFile" => {
                files.extend(string(fields, "filename").map(|name| (id.0, name)));
                continue;
            }
            "!DIBasicType" => gimli::DW_TAG_base_type,
            "!DISubrange" => gimli::DW_TAG_subrange_type,
            "!DIEnumerator" => gimli::DW_TAG_enumerator,
            "!DISubroutineType" => gimli::DW_TAG_subroutine_type,
            "!DISubprogram" => gimli::DW_TAG_subprogram,
            "!DIGlobalVariable" => gimli::DW_TAG_variable,
            _ => match fields.get("tag").and_then(|tag| {
                (0..0x50).map(DwTag).find(|known| known.static_string() == Some(tag))
            }) {
                Some(tag) => tag,
                None => continue,
            },
        });
        node.name = string(fields, "name");
        node.symbol = string(fields, "linkageName");
        node.ty = fields.get("baseType").or(fields.get("type")).and_then(|id| reference(id));
        node.size = number(fields, "size").map(|bits| bits / 8);
        node.align = number(fields, "align").map(|bits| bits / 8);
        node.encoding = fields.get("encoding").and_then(|name| {
            (0..0x20).map(DwAte).find(|known| known.static_string() == Some(name))
        });
        node.file = fields.get("file").and_then(|id| reference(id)).map(|id| id.0);
        node.line = number(fields, "line");
        node.value =
            fields.get("value").or(fields.get("count")).and_then(|value| value.parse().ok());
        node.is_declaration = flags.contains("FwdDecl") || flags.contains("StaticMember");
        node.children = list(fields, "elements").into_iter().filter_map(reference).collect();
        if flags.contains("BitField") {
            node.bit_size = number(fields, "size");
            node.bit_offset = number(fields, "offset").or(Some(0));
        } else {
            node.offset = number(fields, "offset").map(|bits| bits / 8);
        }
        if node.tag == gimli::DW_TAG_subprogram {
            // The first of a function type's types is its result's.
            let types = node
                .ty
                .and_then(|ty| records.get(&ty))
                .map(|(_, fields)| list(fields, "types"))
                .unwrap_or_default();
            for (position, ty) in (0..).zip(types).skip(1) {
                let name = arguments.get(&(id, position)).cloned().flatten();
                made_up += 1;
                graph.insert(
                    Id(made_up),
                    Node { name, ty: reference(ty), ..Node::new(gimli::DW_TAG_formal_parameter) },
                );
                node.children.push(Id(made_up));
            }
        }
        if fields.contains_key("unit") || node.tag == gimli::DW_TAG_variable {
            graph.symbols.extend(
                node.symbol.as_ref().or(node.name.as_ref()).map(|symbol| (symbol.clone(), id)),
            );
        }
        graph.insert(id, node);
    }
    (graph, files)
}

fn reference(text: &str) -> Option<Id> {
    text.strip_prefix('!')?.parse().ok().map(Id)
}

fn number(fields: &Fields, name: &str) -> Option<u64> {
    fields.get(name)?.parse().ok()
}

fn string(fields: &Fields, name: &str) -> Option<String> {
    let bytes = super::mlir::unescape(fields.get(name)?.strip_prefix('"')?.strip_suffix('"')?)?;
    Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|text| !text.is_empty())
}
