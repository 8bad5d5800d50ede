//! Works out the Rust fields that put a record's members at the device's offsets.
//!
//! Plain `repr(C)` is used where it gives the right offsets, and `packed` where that does. Padding
//! fills what neither explains, and `Unaligned` wraps a member that neither can place.

use std::collections::HashMap;
use std::rc::Rc;

use model::types::{Definition, Layout, Member, Place, Shape, Type, TypeKey};

use crate::names::{Name, Unique};
use crate::types::Types;

/// The alignment of the runtime's `TensorMap`, which is the higher of those that toolkits give it.
const TENSOR_MAP_ALIGN: u64 = 128;

pub(crate) struct Mirror {
    pub is_union: bool,
    pub repr: Repr,
    pub fields: Vec<Field>,
    pub traits: Traits,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repr {
    Natural,
    Aligned(u64),
    Packed(u64),
}

pub(crate) struct Field {
    pub name: Name,
    pub offset: u64,
    pub size: u64,
    pub content: Content,
}

pub(crate) enum Content {
    Member(Type),
    Unaligned(Type),
    /// The bytes that hold a run of bit-fields.
    Bits(Vec<BitField>),
    Padding,
}

pub(crate) struct BitField {
    pub name: Name,
    pub ty: Type,
    /// From the first bit of the field's bytes.
    pub start: u64,
    pub width: u64,
}

/// What a type passes on to a struct that contains it.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// Rust refuses a packed struct around a type with `repr(align)`.
    pub can_be_packed: bool,
    /// Unions cannot be compared, and nothing is known of a user's type.
    pub can_be_compared: bool,
}

pub(crate) struct Mirrors<'a> {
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
        let types = self.types;
        let mirror = Rc::new(self.lay_out(&types.definitions[&key]));
        self.known.insert(key, mirror.clone());
        mirror
    }

    fn traits(&mut self, ty: &Type) -> Traits {
        const ALL: Traits = Traits { can_be_packed: true, can_be_compared: true };
        const ALIGNED: Traits = Traits { can_be_packed: false, can_be_compared: true };
        if self.types.is_mapped(ty) {
            return Traits { can_be_packed: false, can_be_compared: false };
        }
        match ty {
            Type::Array { element, .. } => self.traits(element),
            Type::Vector(_) | Type::TensorMap => ALIGNED,
            Type::Defined(key) => match self.types.definitions[key].shape {
                Shape::Struct(_) | Shape::Union(_) => self.of(*key).traits,
                Shape::Enum { .. } => ALL,
                Shape::Opaque | Shape::Tag | Shape::Incomplete | Shape::Rust(_) => ALIGNED,
            },
            _ => ALL,
        }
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

    /// Whether some member is aligned more strictly than the record, and `repr(packed)` would put
    /// every member where it belongs.
    fn packing_explains(&self, members: &[Member], record_align: u64) -> bool {
        let mut is_needed = false;
        for member in members {
            let Place::Bytes(offset) = member.place else { continue };
            let align = self.rust_layout(&member.ty).align;
            if !offset.is_multiple_of(align.min(record_align)) {
                return false;
            }
            is_needed |= align > record_align;
        }
        is_needed
    }

    fn lay_out(&mut self, definition: &Definition) -> Mirror {
        let members = definition.members();
        let layout = definition.layout;
        let is_union = matches!(definition.shape, Shape::Union(_));
        let mut traits = Traits { can_be_packed: true, can_be_compared: !is_union };
        // Members are named first, so that no name which is made up displaces one.
        let mut taken = Unique::default();
        let mut names = Vec::new();
        for member in members {
            let inner = self.traits(&member.ty);
            traits.can_be_packed &= inner.can_be_packed;
            traits.can_be_compared &= inner.can_be_compared;
            names.push(taken.name(&member.name));
        }
        let is_packed = traits.can_be_packed && self.packing_explains(members, layout.align);

        let mut placer = Placer { is_union, taken, fields: Vec::new(), end: 0, align: 1 };
        for (member, name) in members.iter().zip(names) {
            let ty = member.ty.clone();
            match member.place {
                Place::Bits { start, width } => {
                    placer.add_bits(BitField { name, ty, start, width })
                }
                Place::Bytes(offset) => {
                    let Layout { size, align } = self.rust_layout(&ty);
                    let align = if is_packed { align.min(layout.align) } else { align };
                    let fits = offset.is_multiple_of(align) && align <= layout.align;
                    let content = if fits { Content::Member(ty) } else { Content::Unaligned(ty) };
                    placer.add(Field { name, offset, size, content }, if fits { align } else { 1 });
                }
            }
        }
        if placer.end.next_multiple_of(layout.align) < layout.size {
            placer.pad_to(layout.size);
        }
        let repr = if is_packed {
            Repr::Packed(layout.align)
        } else if placer.align < layout.align {
            traits.can_be_packed = false;
            Repr::Aligned(layout.align)
        } else {
            Repr::Natural
        };
        Mirror { is_union, repr, fields: placer.fields, traits }
    }
}

/// Adds fields in order, with padding wherever Rust would otherwise place one too early.
struct Placer {
    is_union: bool,
    taken: Unique,
    fields: Vec<Field>,
    /// The offset after the last byte that a member occupies.
    end: u64,
    /// The alignment that the fields alone would give the record.
    align: u64,
}

impl Placer {
    fn add(&mut self, field: Field, align: u64) {
        if !self.is_union && self.end.next_multiple_of(align) < field.offset {
            self.pad_to(field.offset);
        }
        self.end = self.end.max(field.offset + field.size);
        self.align = self.align.max(align);
        self.fields.push(field);
    }

    /// `bits.start` arrives counted from the start of the record.
    fn add_bits(&mut self, mut bits: BitField) {
        let end = (bits.start + bits.width).div_ceil(8);
        if let Some(Field { offset, size, content: Content::Bits(run), .. }) =
            self.fields.last_mut()
        {
            bits.start -= *offset * 8;
            run.push(bits);
            *size = (end - *offset).max(*size);
            self.end = self.end.max(end);
            return;
        }
        // A new run takes in the padding before it.
        let offset = self.next_offset().min(bits.start / 8);
        bits.start -= offset * 8;
        let name = self.taken.name(&format!("_bits{offset}"));
        self.add(Field { name, offset, size: end - offset, content: Content::Bits(vec![bits]) }, 1);
    }

    fn pad_to(&mut self, end: u64) {
        let offset = self.next_offset();
        let name = self.taken.name(&format!("_pad{offset}"));
        self.fields.push(Field { name, offset, size: end - offset, content: Content::Padding });
    }

    /// Where Rust would put a field of bytes that was added now.
    fn next_offset(&self) -> u64 {
        if self.is_union { 0 } else { self.end }
    }
}
