//! How debug info describes structs, unions and enums, for both the probe and the mirror.

use formats::dwarf::{Graph, Node, Tag};
use formats::symbol;

/// Types nested deeper than this, by value or through typedefs, are opaque.
pub const MAX_DEPTH: usize = 200;
/// Structs with more members than this, those of bases included, are opaque.
pub(crate) const MAX_MEMBERS: usize = 10_000;

pub(crate) fn is_definition(node: &Node) -> bool {
    matches!(node.tag, Tag::StructureType | Tag::ClassType | Tag::UnionType | Tag::EnumerationType)
}

/// nvcc describes a base as a member with a made-up name.
pub(crate) fn is_base(member: &Node) -> bool {
    let name = member.name.as_deref().unwrap_or_default();
    member.tag == Tag::Inheritance || name.starts_with("__b_") || name.starts_with("__v_")
}

/// The name with the scopes that a host compiler records around it. It is empty for a type without a name.
pub(crate) fn scoped_name(graph: &Graph, node: &Node) -> String {
    let Some(own) = &node.name else { return String::new() };
    let mut name = symbol::name(own);
    let scopes = std::iter::successors(Some(node), |inner| graph.get(inner.parent?));
    for scope in scopes.skip(1).take(MAX_DEPTH).filter(|scope| scope.tag != Tag::CompileUnit) {
        if let Some(outer) = &scope.name {
            name = format!("{outer}::{name}");
        }
    }
    name
}

/// Whether the compiler made up a type's name, such as `__C1` or `__E2`.
pub fn is_made_up(name: &str) -> bool {
    name.starts_with('{') || is_numbered(name, "__C") || is_numbered(name, "__E")
}

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
}
