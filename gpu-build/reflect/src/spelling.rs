//! Writes a debug-info type as C++, for documentation and messages.

use formats::dwarf::{Encoding, Graph, Id, Tag};
use formats::symbol;

/// CUTLASS's type names run to thousands of characters.
const MAX_LENGTH: usize = 120;
/// Damaged debug info could make a type refer to itself.
const MAX_DEPTH: u32 = 32;

pub(crate) fn spell(graph: &Graph, ty: Option<Id>) -> String {
    let text = spell_within(graph, ty, MAX_DEPTH);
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
    // A qualifier follows the pointer that it applies to, and comes before any other type.
    let qualified = |word| match inner() {
        pointer if pointer.ends_with('*') => format!("{pointer} {word}"),
        other => format!("{word} {other}"),
    };
    match node.tag {
        Tag::PointerType => inner() + "*",
        Tag::ReferenceType => inner() + "&",
        Tag::RvalueReferenceType => inner() + "&&",
        Tag::ConstType => qualified("const"),
        Tag::VolatileType => qualified("volatile"),
        Tag::SubroutineType => inner() + "(…)",
        Tag::ArrayType => {
            let mut text = inner();
            for range in graph.children(node, Tag::SubrangeType) {
                text += &format!("[{}]", range.value.unwrap_or(0));
            }
            text
        }
        // NVRTC gives the 128-bit integers names that are not C++.
        Tag::BaseType if node.size == Some(16) => match node.encoding {
            Some(Encoding::Signed) => "__int128".into(),
            Some(Encoding::Unsigned) => "unsigned __int128".into(),
            _ => node.name.clone().unwrap_or_default(),
        },
        // Only some releases give an alias template its arguments.
        Tag::Typedef if node.name.is_some() => {
            let name = symbol::own_name(node.name.as_deref().unwrap_or_default());
            name.split('<').next().unwrap_or_default().to_owned()
        }
        _ => node.name.as_deref().map_or_else(inner, symbol::own_name),
    }
}
