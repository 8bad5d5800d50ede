//! Lays out a struct or a union of lowered C. The front end has added members for padding, so that
//! C's rules give the layout that C++ has.

use std::collections::BTreeSet;

use formats::dwarf::{Id, Node, Tag};
use model::types::{Layout, MAX_TYPE_BYTES};

use super::builder::{Builder, Described, unknown};
use super::integers::{Site, Written};
use super::syntax::{Declaration, Item, Member, Record, Type};

fn is_padding(member: &str) -> bool {
    member.starts_with("__nv_no_debug_dummy") || member.starts_with("__dummy_empty")
}

impl<'a> Builder<'a> {
    pub(super) fn record(
        &mut self,
        item: &Item<'a>,
        record: &Record<'a>,
    ) -> Described<(Node, Layout)> {
        let unknown = || unknown(item.name);
        let tag = if record.is_union { Tag::UnionType } else { Tag::StructureType };
        let mut node = self.node_at(tag, item.place);
        let mut end = 0u64;
        let mut align = record.align.unwrap_or(1);
        for member in &record.members {
            let (ty, name, stated_align) = match member {
                Member::Named(member) => {
                    let (ty, name) = self.member(member, item.name)?;
                    (ty, name, member.align)
                }
                Member::Anonymous(place, inner) => {
                    let (node, layout) = self.record(&item.at(*place), inner)?;
                    let node = Node { size: Some(layout.size.max(1)), ..node };
                    (Some(self.add_sized(node, Some(layout))), None, None)
                }
            };
            let layout = *ty.and_then(|ty| self.layouts.get(&ty)).ok_or_else(unknown)?;
            let own_align = match (stated_align, record.packing) {
                (Some(stated), None) => layout.align.max(stated),
                (None, limit) => layout.align.min(limit.unwrap_or(layout.align)),
                (Some(_), Some(_)) => return Err(unknown()),
            };
            let start =
                if record.is_union { Some(0) } else { end.checked_next_multiple_of(own_align) };
            let offset = start.filter(|start| *start <= MAX_TYPE_BYTES).ok_or_else(unknown)?;
            end = end.max(offset + layout.size);
            align = align.max(own_align);
            if !name.is_some_and(is_padding) {
                let name = name.map(str::to_owned);
                let member = Node { name, ty, offset: Some(offset), ..Node::new(Tag::Member) };
                node.children.push(self.add(member));
            }
        }
        let is_empty_but_aligned = end == 0 && align > 1;
        let size = end.checked_next_multiple_of(align).filter(|size| *size <= MAX_TYPE_BYTES);
        let is_reachable =
            self.is_lenient || self.has_distinct_members(&node, &mut BTreeSet::new());
        let size = size.filter(|_| !is_empty_but_aligned && is_reachable).ok_or_else(unknown)?;
        Ok((node, Layout { size, align }))
    }

    /// Gives a member's type and its name.
    fn member(
        &mut self,
        member: &Declaration<'a>,
        owner: &'a str,
    ) -> Described<(Option<Id>, Option<&'a str>)> {
        let (name, owner) = self.source_name(member, owner).ok_or_else(|| unknown(owner))?;
        let site = if is_padding(member.name) { Site::Padding } else { Site::Statement };
        let ty = self.convert(&member.ty, Written { site, name, place: member.place, owner })?;
        Ok((ty, Some(name)))
    }

    /// Gives a member's name and the symbol of the struct that declares it. `None` if the member
    /// belongs to virtual functions or virtual bases.
    fn source_name(
        &self,
        member: &Declaration<'a>,
        mut owner: &'a str,
    ) -> Option<(&'a str, &'a str)> {
        let mut name = member.name;
        while let Some(base) = name.strip_prefix("__b_") {
            if let Type::Tagged(ty) = member.ty
                && ty
                    .strip_prefix("_Z")
                    .map_or(base == format!("{}{ty}", ty.len()), |encoded| base == encoded)
            {
                break;
            }
            let (base, own_name) = self.lowered.split_base_member(name)?;
            (name, owner) = (own_name, base.name);
        }
        (!name.starts_with("__v")).then_some((name, owner))
    }

    /// Whether no two members of a record and its bases have one name. A probe could reach only one of
    /// them, and debug info would then know less of the other's type.
    fn has_distinct_members<'n>(&'n self, record: &'n Node, names: &mut BTreeSet<&'n str>) -> bool {
        self.graph.children(record, Tag::Member).all(|member| match member.name.as_deref() {
            Some(name) if !name.starts_with("__b_") => names.insert(name),
            _ => self
                .graph
                .resolve(member.ty)
                .is_some_and(|(_, inner)| self.has_distinct_members(inner, names)),
        })
    }
}
