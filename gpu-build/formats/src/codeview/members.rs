//! Reads the list of a struct's members and methods, or of an enum's values.

use super::builder::Builder;
use super::record::Fields;
use super::types::{LF_MFUNCTION, Types};
use crate::dwarf::{Node, Tag};

const LF_FIELDLIST: u16 = 0x1203;
const LF_BITFIELD: u16 = 0x1205;
const LF_METHODLIST: u16 = 0x1206;
const LF_BCLASS: u16 = 0x1400;
const LF_INDEX: u16 = 0x1404;
const LF_VFUNCTAB: u16 = 0x1409;
const LF_ENUMERATE: u16 = 0x1502;
const LF_MEMBER: u16 = 0x150d;
const LF_STMEMBER: u16 = 0x150e;
const LF_METHOD: u16 = 0x150f;
const LF_NESTTYPE: u16 = 0x1510;
const LF_ONEMETHOD: u16 = 0x1511;

/// The attributes of a member or a method.
const PUBLIC: u16 = 3;
const IS_GENERATED: u16 = 0x100;

impl Types<'_> {
    /// `None` if the list is damaged or has an entry that is not known here, such as a virtual base.
    pub(super) fn add_members(
        &self,
        mut list: u32,
        class: u32,
        node: &mut Node,
        builder: &mut Builder,
    ) -> Option<()> {
        if list == 0 {
            return Some(());
        }
        let mut fields = self.record_of(LF_FIELDLIST, list)?;
        while fields.has_next() {
            let (kind, attributes) = (fields.u16()?, fields.u16()?);
            if kind == LF_ENUMERATE {
                let (value, name) = (Some(fields.number()?), Some(fields.name()?));
                node.children.push(builder.add(Node { value, name, ..Node::new(Tag::Enumerator) }));
                continue;
            }
            let index = fields.u32()?;
            match kind {
                LF_MEMBER => {
                    let member = self.member(index, fields.size()?, fields.name()?)?;
                    node.children.push(builder.add(member));
                    node.is_returned_by_reference |= attributes & PUBLIC != PUBLIC;
                }
                LF_BCLASS => {
                    let (ty, offset) = (self.id(index), Some(fields.size()?));
                    node.children.push(builder.add(Node {
                        ty,
                        offset,
                        ..Node::new(Tag::Inheritance)
                    }));
                    node.is_returned_by_reference = true;
                }
                LF_VFUNCTAB => {
                    let name = Some("_vptr".to_owned());
                    let pointer = Node { name, ty: self.id(index), ..Node::new(Tag::Member) };
                    node.children.push(builder.add(Node { is_artificial: true, ..pointer }));
                }
                LF_ONEMETHOD => {
                    skip_table_offset(attributes, &mut fields)?;
                    let method = Method { attributes, ty: index, name: &fields.name()? };
                    node.is_passed_by_reference |= self.copies_or_destroys(method, class)?;
                }
                LF_METHOD => {
                    let name = &fields.name()?;
                    let mut overloads = self.record_of(LF_METHODLIST, index)?;
                    while !overloads.0.is_empty() {
                        let (attributes, ty) = (overloads.u16()?, overloads.skip(2)?.u32()?);
                        skip_table_offset(attributes, &mut overloads)?;
                        let method = Method { attributes, ty, name };
                        node.is_passed_by_reference |= self.copies_or_destroys(method, class)?;
                    }
                }
                LF_STMEMBER | LF_NESTTYPE => _ = fields.name()?,
                // A long list goes on in a record that was written before it.
                LF_INDEX if index < list => {
                    (list, fields) = (index, self.record_of(LF_FIELDLIST, index)?)
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn member(&self, mut ty: u32, offset: u64, name: String) -> Option<Node> {
        let name = Some(name).filter(|name| !name.is_empty());
        let mut member = Node { name, offset: Some(offset), ..Node::new(Tag::Member) };
        if let Some(mut bits) = self.record_of(LF_BITFIELD, ty) {
            ty = bits.u32()?;
            member.bit_size = Some(bits.u8()?.into());
            member.bit_offset = Some(offset.checked_mul(8)?.checked_add(bits.u8()?.into())?);
        }
        Some(Node { ty: self.id(ty), ..member })
    }

    /// CodeView does not say whether a method is `= default`, so every one that the source declares counts.
    fn copies_or_destroys(&self, method: Method, class: u32) -> Option<bool> {
        const IS_CONSTRUCTOR: u8 = 2 | 4;
        let mut function = self.record_of(LF_MFUNCTION, method.ty)?;
        let is_constructor = function.skip(13)?.u8()? & IS_CONSTRUCTOR != 0;
        let arguments = self.arguments(function.skip(2)?.u32()?)?;
        let takes_own_class =
            arguments.first().is_some_and(|first| self.is_reference_to(*first, class));
        let is_special = method.name.starts_with('~') || (is_constructor && takes_own_class);
        Some(is_special && method.attributes & IS_GENERATED == 0)
    }
}

struct Method<'a> {
    attributes: u16,
    ty: u32,
    name: &'a str,
}

/// A method that starts a new entry in the table of virtual functions has that entry's offset.
fn skip_table_offset(attributes: u16, fields: &mut Fields) -> Option<()> {
    let starts_entry = matches!(attributes >> 2 & 7, 4 | 6);
    fields.skip(if starts_entry { 4 } else { 0 }).map(drop)
}
