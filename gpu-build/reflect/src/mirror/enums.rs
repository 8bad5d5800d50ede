//! Reads an enum's values and its underlying type.

use formats::dwarf::{Id, Node, Tag};
use model::types::{Scalar, Shape, Type};

use super::{Mirror, Use, own_name};
use crate::records::MAX_DEPTH;

impl Mirror<'_> {
    pub(super) fn enumeration(&mut self, id: Id, node: &Node) -> Option<Shape> {
        let Some(size @ (1 | 2 | 4 | 8)) = node.size else { return None };
        let bits = 8 * size;
        let mut values = Vec::new();
        for enumerator in self.graph.children(node, Tag::Enumerator) {
            values.push((own_name(enumerator)?, enumerator.value?));
        }
        let is_signed = match self.underlying_type(id, node) {
            Some(Type::Scalar(scalar)) => scalar.is_signed(),
            // Without a stated type, it is taken to be signed unless a value needs the top bit.
            _ => values.iter().all(|(_, value)| *value < 1 << (bits - 1)),
        };
        // Debug info may give a value with the other sign, such as 255 for -1, so each is extended
        // again from the bits that the enum has.
        let spare_bits = 128 - bits;
        for (_, value) in &mut values {
            *value = if is_signed {
                *value << spare_bits >> spare_bits
            } else {
                ((*value as u128) << spare_bits >> spare_bits) as i128
            };
        }
        let underlying = if is_signed { Scalar::Int(size as u8) } else { Scalar::Uint(size as u8) };
        Some(Shape::Enum { underlying, values })
    }

    fn underlying_type(&mut self, id: Id, node: &Node) -> Option<Type> {
        let probed = self.answer(id).and_then(|answer| answer.underlying);
        self.convert(probed.or(node.ty), "", Use::ByValue, MAX_DEPTH / 2)
    }
}
