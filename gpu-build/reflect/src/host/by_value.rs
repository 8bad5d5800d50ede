//! Whether Rust passes a mirrored type to a function in the way that C++ does.
//!
//! A kernel's arguments are plain bytes. A host function's are not: the calling convention looks at
//! a small struct's members to choose registers, and C++ passes some classes by a hidden pointer.

use formats::dwarf::{Encoding, Graph, Node, Tag};
use model::types::{Definitions, Place, Shape, Type};

use crate::records::{MAX_DEPTH, MAX_MEMBERS};

/// A larger struct is passed in memory, unless it is nothing but floats and so has no gaps.
const MAX_BYTES_IN_REGISTERS: u64 = 16;
/// One vector of AVX-512, or four of Neon.
const MAX_BYTES_OF_VECTORS: u64 = 64;

/// The error is a clause that says why it does not.
pub(super) fn check(
    graph: &Graph,
    node: &Node,
    ty: &Type,
    types: &Definitions,
) -> Result<(), &'static str> {
    let may_take_registers =
        ty.layout(types).is_none_or(|layout| layout.size <= MAX_BYTES_OF_VECTORS);
    let is_foreign = may_take_registers && has_foreign_number(graph, node, 0, &mut { MAX_MEMBERS });
    if is_foreign || *ty == Type::TensorMap {
        return Err("which Rust would pass in another way");
    }
    if !is_trivial(graph, node, 0, &mut { MAX_MEMBERS }) {
        return Err("which has its own way to be copied or destroyed");
    }
    let is_small = ty.layout(types).is_some_and(|layout| layout.size <= MAX_BYTES_IN_REGISTERS);
    let is_opaque = ty.key().is_some_and(|key| types[&key].shape == Shape::Opaque);
    if is_opaque || (is_small && !is_plain(ty, types)) {
        return Err("whose layout Rust would put in other registers");
    }
    Ok(())
}

/// Whether MSVC returns the function's result by a hidden pointer, where Rust would expect it in a register.
pub(super) fn has_hidden_result(graph: &Graph, function: &Node) -> bool {
    graph.resolve(function.ty).is_some_and(|(_, result)| {
        matches!(result.size, Some(1 | 2 | 4 | 8))
            && matches!(result.tag, Tag::StructureType | Tag::ClassType | Tag::UnionType)
            && (function.is_returned_by_reference
                || is_no_c_struct(graph, result, 0, &mut { MAX_MEMBERS }))
    })
}

fn is_no_c_struct(graph: &Graph, node: &Node, depth: usize, room: &mut usize) -> bool {
    *room = room.saturating_sub(1);
    let members =
        graph.children(node, Tag::Member).chain((node.tag == Tag::ArrayType).then_some(node));
    node.is_returned_by_reference
        || *room == 0
        || depth >= MAX_DEPTH
        || members
            .filter(|member| !member.is_declaration)
            .filter_map(|member| graph.resolve(member.ty))
            .any(|(_, inner)| is_no_c_struct(graph, inner, depth + 1, room))
}

/// Whether it is or holds a number that takes registers which no type of stable Rust does: a vector, a
/// complex number, or a float of neither 4 nor 8 bytes. `room` limits the work, and a type that
/// is too large to search may hold one.
fn has_foreign_number(graph: &Graph, node: &Node, depth: usize, room: &mut usize) -> bool {
    *room = room.saturating_sub(1);
    if *room == 0 || depth >= MAX_DEPTH {
        return true;
    }
    let mut holds_one = |outer: &Node| {
        graph
            .resolve(outer.ty)
            .is_some_and(|(_, inner)| has_foreign_number(graph, inner, depth + 1, room))
    };
    match (node.tag, node.encoding) {
        (Tag::BaseType, Some(Encoding::Float)) => !matches!(node.size, Some(4 | 8)),
        (Tag::BaseType, encoding) => encoding == Some(Encoding::Other),
        _ if node.is_vector => true,
        (Tag::ArrayType, _) => holds_one(node),
        _ => node.children.iter().filter_map(|id| graph.get(*id)).any(|child| {
            matches!(child.tag, Tag::Member | Tag::Inheritance)
                && !child.is_declaration
                && holds_one(child)
        }),
    }
}

/// Whether it and its members are copied and destroyed as plain bytes. `room` limits the work.
fn is_trivial(graph: &Graph, node: &Node, depth: usize, room: &mut usize) -> bool {
    let inner_is_trivial = |inner: &Node, room: &mut usize| match graph.resolve(inner.ty) {
        Some((_, inner)) => depth < MAX_DEPTH && is_trivial(graph, inner, depth + 1, room),
        None => true,
    };
    if node.tag == Tag::ArrayType {
        return inner_is_trivial(node, room);
    }
    if node.is_passed_by_reference {
        return false;
    }
    node.children.iter().filter_map(|id| graph.get(*id)).all(|child| {
        *room = room.saturating_sub(1);
        match child.tag {
            _ if *room == 0 => false,
            // The only member that a compiler adds is the pointer to a table of virtual functions.
            Tag::Member | Tag::Inheritance if !child.is_declaration => {
                !child.is_artificial && inner_is_trivial(child, room)
            }
            Tag::Subprogram => child.is_artificial || !copies_or_destroys(graph, node, child),
            _ => true,
        }
    })
}

fn copies_or_destroys(graph: &Graph, class: &Node, method: &Node) -> bool {
    let name = method.name.as_deref().unwrap_or_default();
    let class_name = class.name.as_deref().unwrap_or_default().split('<').next();
    let is_own_class = |reference: &Node| {
        graph.resolve(reference.ty).is_some_and(|(_, referred)| referred.name == class.name)
    };
    let first = graph.children(method, Tag::FormalParameter).find(|one| !one.is_artificial);
    let takes_own_class = first.and_then(|first| graph.resolve(first.ty)).is_some_and(|(_, ty)| {
        matches!(ty.tag, Tag::ReferenceType | Tag::RvalueReferenceType) && is_own_class(ty)
    });
    let is_special = name.starts_with('~') || (Some(name) == class_name && takes_own_class);
    is_special && !method.is_defaulted
}

/// Whether its mirror has the members and nothing else: no padding, and no bytes for bit-fields.
fn is_plain(ty: &Type, types: &Definitions) -> bool {
    let definition = match ty {
        Type::Array { element, .. } => return is_plain(element, types),
        Type::Defined(key) => &types[key],
        _ => return true,
    };
    if matches!(definition.shape, Shape::Enum { .. }) {
        return true;
    }
    let is_union = matches!(definition.shape, Shape::Union(_));
    let mut end = 0u64;
    for member in definition.members() {
        let Some(layout) = member.ty.layout(types) else { return false };
        let offset = if is_union { 0 } else { end.next_multiple_of(layout.align) };
        let is_in_place =
            member.place == Place::Bytes(offset) && layout.align <= definition.layout.align;
        if !is_in_place || !is_plain(&member.ty, types) {
            return false;
        }
        end = end.max(offset + layout.size);
    }
    end.next_multiple_of(definition.layout.align) == definition.layout.size
}
