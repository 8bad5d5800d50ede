//! Writes a debug-info type as C++, for documentation and messages.

use crate::formats::dwarf::{Graph, Id};
use crate::formats::symbol;

/// CUTLASS's type names run to thousands of characters.
const MAX_LENGTH: usize = 120;

pub(super) fn spell(graph: &Graph, ty: Option<Id>) -> String {
    let text = spell_within(graph, ty, 32);
    match text.char_indices().nth(MAX_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn spell_within(graph: &Graph, ty: Option<Id>, depth: u32) -> String {
    let Some(node) = ty.and_then(|id| graph.get(id)).filter(|_| depth > 0) else {
        return "void".into();
    };
    let inner = || spell_within(graph, node.ty, depth - 1);
    let qualified = |word| match inner() {
        pointer if pointer.ends_with('*') => format!("{pointer} {word}"),
        other => format!("{word} {other}"),
    };
    match node.tag {
        gimli::DW_TAG_pointer_type => inner() + "*",
        gimli::DW_TAG_reference_type => inner() + "&",
        gimli::DW_TAG_rvalue_reference_type => inner() + "&&",
        gimli::DW_TAG_const_type => qualified("const"),
        gimli::DW_TAG_volatile_type => qualified("volatile"),
        gimli::DW_TAG_subroutine_type => inner() + "(…)",
        gimli::DW_TAG_array_type => {
            let lengths = graph
                .children(node, gimli::DW_TAG_subrange_type)
                .map(|range| format!("[{}]", range.value.unwrap_or(0)));
            inner() + &lengths.collect::<String>()
        }
        // NVRTC describes these in prose.
        gimli::DW_TAG_base_type if node.size == Some(16) => match node.encoding {
            Some(gimli::DW_ATE_signed) => "__int128".into(),
            Some(gimli::DW_ATE_unsigned) => "unsigned __int128".into(),
            _ => node.name.clone().unwrap_or_default(),
        },
        _ => node.name.as_deref().map_or_else(inner, symbol::name),
    }
}
