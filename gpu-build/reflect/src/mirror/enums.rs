//! Reads an enum's values and its underlying type.

use formats::dwarf::{Id, Node, Tag};
use model::types::{Scalar, Shape, Type};

use super::{Mirror, Use, own_name};
use crate::records::MAX_DEPTH;

impl Mirror<'_> {
    /// The enum with this qualified name, if the probe has asked about it.
    pub fn enum_named(&mut self, name: &str) -> Option<Type> {
        let named = self.answers.iter().filter(|(_, answer)| answer.qualified_name == name);
        let id = named.map(|(id, _)| *id).min()?;
        let is_enum = self.graph.get(id)?.tag == Tag::EnumerationType;
        if is_enum { self.described(Some(id)) } else { None }
    }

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
        let underlying = if is_signed { Scalar::Int(size as u8) } else { Scalar::Uint(size as u8) };
        // Debug info may give a value with the other sign, such as 255 for -1.
        for (_, value) in &mut values {
            *value = underlying.wrap(*value);
        }
        Some(Shape::Enum { underlying, values })
    }

    fn underlying_type(&mut self, id: Id, node: &Node) -> Option<Type> {
        let probed = self.answers.get(&id).and_then(|answer| answer.underlying);
        self.convert(probed.or(node.ty), "", Use::ByValue, MAX_DEPTH / 2)
    }
}
