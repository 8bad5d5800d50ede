//! Lays out a struct or a union of lowered C. The front end has added members for padding, so that
//! C's rules give the layout that C++ has.

use formats::dwarf::{Node, Tag};
use formats::lowered::{Declaration, Item, Record, Type};
use model::types::{Layout, MAX_TYPE_BYTES};

use super::{Builder, Site};

/// How the names of those members start.
const PADDING: [&str; 2] = ["__nv_no_debug_dummy", "__dummy_empty"];

impl<'a> Builder<'a> {
    /// `site` is where the record is used.
    pub(super) fn record(
        &mut self,
        item: &Item,
        record: &Record<'a>,
        site: Site,
    ) -> Option<(Node, Layout)> {
        // If that member is private, no probe sees this alignment, and the type's key goes without it.
        if record.align.is_some() && site == (Site::Member { is_own: true }) {
            return None;
        }
        let tag = if record.is_union { Tag::UnionType } else { Tag::StructureType };
        let mut node = self.node_at(tag, item.place);
        let site = Site::Member { is_own: !self.is_in_toolkit(item.place) };
        let mut end = 0u64;
        let mut align = record.align.unwrap_or(1);
        for member in &record.members {
            if is_of_unknown_use(member) {
                return None;
            }
            let is_padding = PADDING.iter().any(|prefix| member.name.starts_with(prefix));
            let ty =
                self.convert(&member.ty, if is_padding { Site::SystemTypedef } else { site })?;
            let layout = *self.layouts.get(&ty?)?;
            let own_align = layout.align.min(record.packing.unwrap_or(layout.align));
            let offset = if record.is_union { 0 } else { end.checked_next_multiple_of(own_align)? };
            end = end.max(offset + layout.size);
            align = align.max(own_align);
            if end > MAX_TYPE_BYTES {
                return None;
            }
            if !is_padding {
                let name = Some(member.name.to_owned());
                let member = Node { name, ty, offset: Some(offset), ..Node::new(Tag::Member) };
                node.children.push(self.add(member));
            }
        }
        let is_empty_but_aligned = end == 0 && align > 1;
        let size = end.checked_next_multiple_of(align).filter(|_| !is_empty_but_aligned)?;
        Some((node, Layout { size, align }))
    }
}

/// Whether it belongs to virtual functions or bases, or is one of a base's members. The front end
/// writes those one by one where the derived struct uses the base's padding.
fn is_of_unknown_use(member: &Declaration) -> bool {
    match (member.name.strip_prefix("__b_"), &member.ty) {
        (Some(base), Type::Tagged(name)) => {
            let encoded = match name.strip_prefix("_Z") {
                Some(encoded) => encoded.to_owned(),
                None => format!("{}{name}", name.len()),
            };
            base != encoded
        }
        (Some(_), _) => true,
        (None, _) => member.name.starts_with("__v"),
    }
}
