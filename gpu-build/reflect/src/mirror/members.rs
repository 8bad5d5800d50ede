//! Reads the members of a struct or a union.

use formats::dwarf::{Node, Tag};
use model::types::{Member, Place};

use super::{Mirror, Use, placement};
use crate::records::{MAX_DEPTH, is_base};
use crate::sort::sort_by;

impl<'a> Mirror<'a> {
    /// The members that hold data, in order of offset. In a struct, the members of bases and of
    /// anonymous structs become its own.
    ///
    /// Each member that is met takes one from `room`, even if it is left out. Empty bases within
    /// bases could otherwise take exponential time.
    pub(super) fn members(
        &mut self,
        record: &'a Node,
        owner: &str,
        depth: usize,
        room: &mut usize,
    ) -> Option<Vec<Member>> {
        let mut members = Vec::new();
        let mut unnamed_count = 0;
        for child in &record.children {
            let Some(node) = self.graph.get(*child) else { continue };
            // A static member is a declaration, and takes no room in the record.
            if !matches!(node.tag, Tag::Member | Tag::Inheritance) || node.is_declaration {
                continue;
            }
            *room = room.checked_sub(1)?;
            if depth >= MAX_DEPTH {
                return None;
            }
            let (_, member_type) = self.graph.resolve(node.ty)?;
            let is_union = member_type.tag == Tag::UnionType;
            let is_nameless = node.name.is_none() || is_base(node);
            if is_nameless && node.bit_size.is_some() {
                // A bit-field without a name is padding.
                continue;
            }
            if is_nameless && !is_union && record.tag != Tag::UnionType {
                for mut member in self.members(member_type, owner, depth + 1, room)? {
                    member.place = moved_by(member.place, node.offset.unwrap_or(0))?;
                    members.push(member);
                }
                continue;
            }
            let name = member_name(node, member_type, &mut unnamed_count);
            let ty = self.convert(node.ty, &format!("{owner}_{name}"), Use::ByValue, depth + 1)?;
            if !owner.contains('<') {
                self.note_alias(node.ty);
            }
            let place = place(node, member_type)?;
            if !self.is_empty_struct(&ty) {
                members.push(Member { name, ty, place });
            }
        }
        let start = |member: &Member| Some(placement::bits(member, &self.types)?.start);
        sort_by(&mut members, &|a, b| start(a).cmp(&start(b)));
        Some(members)
    }
}

/// Members without a name are numbered within their record: `union0`, `struct1` and so on.
fn member_name(member: &Node, ty: &Node, unnamed_count: &mut usize) -> String {
    if let Some(name) = &member.name {
        return name.clone();
    }
    let kind = if ty.tag == Tag::UnionType { "union" } else { "struct" };
    let name = format!("{kind}{unnamed_count}");
    *unnamed_count += 1;
    name
}

fn moved_by(place: Place, bytes: u64) -> Option<Place> {
    Some(match place {
        Place::Bytes(offset) => Place::Bytes(offset.checked_add(bytes)?),
        Place::Bits { start, width } => {
            Place::Bits { start: start.checked_add(bytes.checked_mul(8)?)?, width }
        }
    })
}

fn place(member: &Node, ty: &Node) -> Option<Place> {
    let offset = member.offset.unwrap_or(0);
    let Some(width) = member.bit_size else { return Some(Place::Bytes(offset)) };
    if let Some(start) = member.bit_offset {
        return Some(Place::Bits { start, width });
    }
    // Older DWARF counts down from the top of the integer that holds the bit-field.
    let storage_size = member.size.or(ty.size)?;
    let storage_end = (i128::from(offset) + i128::from(storage_size)) * 8;
    let start = storage_end - i128::from(member.bit_offset_from_top?) - i128::from(width);
    Some(Place::Bits { start: start.try_into().ok()?, width })
}
