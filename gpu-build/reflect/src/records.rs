//! How debug info describes structs, unions and enums, for both the probe and the mirror.

use formats::dwarf::{Node, Tag};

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

/// Whether the compiler made up a type's name, such as `__C1` or `__E2`.
pub fn is_made_up(name: &str) -> bool {
    name.starts_with('{') || is_numbered(name, "__C") || is_numbered(name, "__E")
}

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
}
