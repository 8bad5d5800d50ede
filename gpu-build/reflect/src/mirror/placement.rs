//! Checks where a record's members lie, and infers its alignment from that.

use std::ops::Range;

use model::types::{Definitions, Member, Place, Shape};

const MAX_BIT_FIELD_WIDTH: u64 = 128;
/// No alignment above 4096 is inferred.
const MAX_INFERRED_ALIGN_LOG2: u32 = 12;
/// The limit for a type without members, which has only its size to go by.
const MAX_OPAQUE_ALIGN: u64 = 16;

/// The bits of its record that a member occupies. `None` if no real member could lie there.
pub(super) fn bits(member: &Member, types: &Definitions) -> Option<Range<u64>> {
    let type_bits = member.ty.layout(types)?.size.checked_mul(8)?;
    match member.place {
        Place::Bytes(offset) => {
            let start = offset.checked_mul(8)?;
            Some(start..start.checked_add(type_bits)?)
        }
        Place::Bits { start, width } => {
            if width == 0 || width > type_bits.min(MAX_BIT_FIELD_WIDTH) {
                return None;
            }
            Some(start..start.checked_add(width)?)
        }
    }
}

/// Whether the members lie inside the type and, in a struct, do not overlap.
pub(super) fn fits(shape: &Shape, size: u64, types: &Definitions) -> bool {
    let (Shape::Struct(members) | Shape::Union(members)) = shape else { return true };
    let is_struct = matches!(shape, Shape::Struct(_));
    let mut previous_end = 0;
    for member in members {
        let Some(bits) = bits(member, types) else { return false };
        let overlaps = is_struct && bits.start < previous_end;
        if overlaps || bits.end.div_ceil(8) > size {
            return false;
        }
        previous_end = bits.end;
    }
    true
}

/// The alignment that explains the offsets and the size. An `alignas` that changes neither cannot
/// be seen, which is harmless for a type that only lies inside another.
pub(super) fn infer_alignment(shape: &Shape, size: u64, types: &Definitions) -> u64 {
    // A size is always a multiple of the alignment.
    let limit_from_size = 1 << size.trailing_zeros().min(MAX_INFERRED_ALIGN_LOG2);
    let (Shape::Struct(members) | Shape::Union(members)) = shape else {
        return limit_from_size.min(MAX_OPAQUE_ALIGN);
    };
    let mut align = 1;
    let mut limit_from_packing = limit_from_size;
    let mut data_end = 1;
    for member in members {
        let member_align = member.ty.layout(types).map_or(1, |layout| layout.align);
        align = align.max(member_align);
        if let Some(bits) = bits(member, types) {
            data_end = data_end.max(bits.end.div_ceil(8));
        }
        // A member that is not at a multiple of its own alignment shows that the record is packed.
        if let Place::Bytes(offset) = member.place
            && !offset.is_multiple_of(member_align)
        {
            limit_from_packing = limit_from_packing.min(1 << offset.trailing_zeros());
        }
    }
    // More padding at the end than the members need shows an `alignas`.
    while align < limit_from_size && data_end.next_multiple_of(align) < size {
        align *= 2;
    }
    align.min(limit_from_packing)
}
