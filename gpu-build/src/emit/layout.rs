//! Works out the Rust fields that put a record's members at the device's offsets.
//!
//! Plain `repr(C)` is used where it gives the right offsets, and `packed` where that does. Padding
//! fills what neither explains, and `Unaligned` wraps a member that neither can place.

use std::collections::HashMap;
use std::rc::Rc;

use super::names::{Name, Unique};
use super::types::Types;
use crate::interface::{Layout, Member, Place, Shape, Type, TypeKey};

/// TensorMap's in Rust, which is the higher of those that toolkits give it.
const TENSOR_MAP_ALIGN: u64 = 128;

pub(super) struct Mirror {
    pub is_union: bool,
    pub repr: Repr,
    pub fields: Vec<Field>,
    pub traits: Traits,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repr {
    Natural,
    Aligned(u64),
    Packed(u64),
}

pub(super) struct Field {
    pub name: Name,
    pub offset: u64,
    pub size: u64,
    pub content: Content,
}

pub(super) enum Content {
    Member(Type),
    Unaligned(Type),
    /// The bytes that hold a run of bit-fields.
    Bits(Vec<BitField>),
    Padding,
}

pub(super) struct BitField {
    pub name: Name,
    pub ty: Type,
    /// From the first bit of the field's bytes.
    pub start: u64,
    pub width: u64,
}

/// What a type passes on to a struct that contains it.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    /// Rust refuses a packed struct around a type with `repr(align)`.
    pub can_be_packed: bool,
    /// Unions cannot be compared, and nothing is known of a user's type.
    pub can_be_compared: bool,
}

pub(super) struct Mirrors<'a> {
    types: &'a Types,
    known: HashMap<TypeKey, Rc<Mirror>>,
}

impl<'a> Mirrors<'a> {
    pub fn new(types: &'a Types) -> Self {
        Self { types, known: HashMap::new() }
    }

    pub fn of(&mut self, key: TypeKey) -> Rc<Mirror> {
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let definition = &self.types.definitions[&key];
        let mirror = Rc::new(self.lay_out(
            definition.members(),
            definition.layout,
            matches!(definition.shape, Shape::Union(_)),
        ));
        self.known.insert(key, mirror.clone());
        mirror
    }

    fn traits(&mut self, ty: &Type) -> Traits {
        let (can_be_packed, can_be_compared) = match ty {
            _ if self.types.is_mapped(ty) => (false, false),
            Type::Array { element, .. } => return self.traits(element),
            Type::Vector(_) | Type::TensorMap => (false, true),
            Type::Defined(key) => match self.types.definitions[key].shape {
                Shape::Struct(_) | Shape::Union(_) => return self.of(*key).traits,
                Shape::Enum { .. } => (true, true),
                Shape::Opaque => (false, true),
            },
            _ => (true, true),
        };
        Traits { can_be_packed, can_be_compared }
    }

    fn rust_layout(&self, ty: &Type) -> Layout {
        let layout = ty.layout(&self.types.definitions).unwrap_or(Layout { size: 0, align: 1 });
        match ty {
            Type::TensorMap => Layout { align: TENSOR_MAP_ALIGN, ..layout },
            Type::Array { element, .. } => {
                Layout { align: self.rust_layout(element).align, ..layout }
            }
            _ => layout,
        }
    }

    fn lay_out(&mut self, members: &[Member], layout: Layout, is_union: bool) -> Mirror {
        let mut traits = Traits { can_be_packed: true, can_be_compared: !is_union };
        for member in members {
            let inner = self.traits(&member.ty);
            traits.can_be_packed &= inner.can_be_packed;
            traits.can_be_compared &= inner.can_be_compared;
        }
        let whole: Vec<_> = (members.iter())
            .filter_map(|member| {
                if let Place::Bytes(offset) = member.place {
                    Some((offset, self.rust_layout(&member.ty).align))
                } else {
                    None
                }
            })
            .collect();
        let is_packed = traits.can_be_packed
            && whole.iter().any(|&(_, align)| align > layout.align)
            && whole.iter().all(|&(offset, align)| offset.is_multiple_of(align.min(layout.align)));

        let mut taken = Unique::default();
        let names: Vec<_> = members.iter().map(|member| taken.name(&member.name)).collect();
        let (mut fields, mut end, mut natural_align) = (Vec::<Field>::new(), 0u64, 1);
        for (member, name) in members.iter().zip(names) {
            let (field, align) = match member.place {
                Place::Bits { start, width } => {
                    let (first, last) = (start / 8, (start + width).div_ceil(8));
                    if let Some(Field { offset, size, content: Content::Bits(run), .. }) =
                        fields.last_mut()
                    {
                        run.push(BitField {
                            name,
                            ty: member.ty.clone(),
                            start: start - *offset * 8,
                            width,
                        });
                        *size = (last - *offset).max(*size);
                        end = end.max(last);
                        continue;
                    }
                    // A run takes in the padding before it.
                    let offset = if is_union { 0 } else { end.min(first) };
                    let run = vec![BitField {
                        name,
                        ty: member.ty.clone(),
                        start: start - offset * 8,
                        width,
                    }];
                    (
                        Field {
                            name: taken.name(&format!("_bits{offset}")),
                            offset,
                            size: last - offset,
                            content: Content::Bits(run),
                        },
                        1,
                    )
                }
                Place::Bytes(offset) => {
                    let Layout { size, align } = self.rust_layout(&member.ty);
                    let align = if is_packed { align.min(layout.align) } else { align };
                    let fits = offset.is_multiple_of(align) && align <= layout.align;
                    let content =
                        if fits { Content::Member } else { Content::Unaligned }(member.ty.clone());
                    (Field { name, offset, size, content }, if fits { align } else { 1 })
                }
            };
            if !is_union && end.next_multiple_of(align) < field.offset {
                fields.push(padding(end, field.offset, &mut taken));
            }
            end = end.max(field.offset + field.size);
            natural_align = natural_align.max(align);
            fields.push(field);
        }
        if end.next_multiple_of(layout.align) < layout.size {
            fields.push(padding(if is_union { 0 } else { end }, layout.size, &mut taken));
        }
        let repr = match natural_align < layout.align {
            _ if is_packed => Repr::Packed(layout.align),
            true => Repr::Aligned(layout.align),
            false => Repr::Natural,
        };
        traits.can_be_packed &= !matches!(repr, Repr::Aligned(_));
        Mirror { is_union, repr, fields, traits }
    }
}

fn padding(start: u64, end: u64, taken: &mut Unique) -> Field {
    Field {
        name: taken.name(&format!("_pad{start}")),
        offset: start,
        size: end - start,
        content: Content::Padding,
    }
}
