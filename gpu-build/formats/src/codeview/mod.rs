//! Reads CodeView, which is MSVC's debug info, into the graph that DWARF gives.

mod builder;
mod members;
mod record;
mod source;
mod types;

use std::collections::HashMap;

use crate::coff::{Object, Section};
use crate::dwarf::{Id, Node, Tag};
use crate::host_object::{HostObject, is_for_c};
use builder::Builder;
use record::{Fields, Record};
use types::Types;

/// Each section starts with the version of its format.
const VERSION_BYTES: usize = 4;
const SUBSECTION_OF_SYMBOLS: u32 = 0xf1;

const S_UDT: u16 = 0x1108;
const S_GPROC32: u16 = 0x1110;
const S_REGREL32: u16 = 0x1111;
const S_LOCAL: u16 = 0x113e;
const S_GPROC32_ID: u16 = 0x1147;
/// These end a function, or start a block or an inlined function in it.
const ENDS_OF_OWN_VARIABLES: [u16; 4] = [0x0006, 0x114f, 0x1103, 0x114d];
/// The offsets of a function's type and of its address, in its record.
const TYPE_AT: usize = 24;
const ADDRESS_AT: usize = 28;

/// The object must have its types in itself, as with `/Z7`. `text` is the preprocessed source.
pub fn parse(object: &Object, text: &str) -> Option<HostObject> {
    let sections = |name: &'static [u8]| object.sections.iter().filter(move |one| one.name == name);
    let types = sections(b".debug$T").next().and_then(|types| types.bytes.get(VERSION_BYTES..));
    let types = Types::new(record::split(types.unwrap_or_default())?);
    let mut builder = Builder::default();
    types.add_to(&mut builder);

    let mut typedefs = Vec::new();
    for section in sections(b".debug$S") {
        let addresses = section.symbols_by_offset();
        let records = symbols(section)?;
        for (index, &Record { kind, mut fields, offset }) in records.iter().enumerate() {
            if kind == S_UDT {
                let (ty, name) = (types.id(fields.u32()?), types::source_name(&fields.name()?));
                typedefs.extend(ty.zip(name));
            } else if matches!(kind, S_GPROC32 | S_GPROC32_ID)
                && let Some(symbol) = addresses.get(&(offset + ADDRESS_AT))
                && let Some(symbol) = object.functions.get(symbol).filter(|name| is_for_c(name))
            {
                let ty = types.of_function(fields.skip(TYPE_AT)?.u32()?)?;
                let function = add_function(symbol, ty, &records[index + 1..], &mut builder)?;
                builder.graph.symbols.insert(symbol.clone(), function);
            }
        }
    }
    source::complete(&mut builder, text, &typedefs);
    let functions = object.functions.values().cloned().collect();
    Some(HostObject { functions, graph: builder.graph, files: builder.files })
}

/// Lists the symbols of a section, with their offsets in it.
fn symbols<'a>(section: &Section<'a>) -> Option<Vec<Record<'a>>> {
    let mut all = Vec::new();
    let mut rest = Fields(section.bytes.get(VERSION_BYTES..)?);
    while !rest.0.is_empty() {
        let (kind, length) = (rest.u32()?, rest.u32()? as usize);
        let start = section.bytes.len() - rest.0.len();
        let content = rest.take(length)?;
        rest.take(rest.0.len().min(length.next_multiple_of(4) - length))?;
        if kind == SUBSECTION_OF_SYMBOLS {
            let records = record::split(content)?.into_iter();
            all.extend(records.map(|record| Record { offset: start + record.offset, ..record }));
        }
    }
    Some(all)
}

/// `body` starts with the records of the function's variables, of which its parameters come first.
fn add_function(symbol: &str, ty: Id, body: &[Record], builder: &mut Builder) -> Option<Id> {
    let mut names = HashMap::<u16, Vec<String>>::new();
    for record in body.iter().take_while(|one| !ENDS_OF_OWN_VARIABLES.contains(&one.kind)) {
        let name_at = match record.kind {
            S_LOCAL => 6,
            S_REGREL32 => 10,
            _ => continue,
        };
        let name = { record.fields }.skip(name_at)?.name()?;
        // This one is the hidden pointer to a result.
        names
            .entry(record.kind)
            .or_default()
            .extend(Some(name).filter(|name| name != "__$ReturnUdt"));
    }
    // Optimised code has records of both kinds, and only the first is in order.
    let names = names.remove(&S_LOCAL).or_else(|| names.remove(&S_REGREL32));
    let mut names = names.unwrap_or_default().into_iter();

    let graph = &builder.graph;
    let signature = graph.get(ty).filter(|node| node.tag == Tag::SubroutineType)?.clone();
    let mut children =
        Vec::from_iter(signature.children.iter().filter_map(|id| graph.get(*id).cloned()));
    for parameter in children.iter_mut().filter(|child| child.tag == Tag::FormalParameter) {
        parameter.name = names.next().filter(|name| !["", "__formal"].contains(&name.as_str()));
    }
    children.extend(names.map(|name| Node { name: Some(name), ..Node::new(Tag::Variable) }));
    let children = children.into_iter().map(|child| builder.add(child)).collect();
    let name = Some(symbol.to_owned());
    Some(builder.add(Node { tag: Tag::Subprogram, name, children, ..signature }))
}
