//! Writes types.

use jzon::number::Number;
use jzon::{JsonValue, array, object};
use model::types::{Access, Definition, Definitions, Location, Member, Place, Scalar, Shape, Type};

use crate::bundle::json::list;

pub(super) fn definitions(definitions: &Definitions) -> JsonValue {
    let mut by_key = jzon::object::Object::new();
    for (key, value) in definitions {
        by_key.insert(&key.0.to_string(), definition(value));
    }
    JsonValue::Object(by_key)
}

fn definition(definition: &Definition) -> JsonValue {
    let layout = object! { size: definition.layout.size, align: definition.layout.align };
    object! {
        name: definition.name.as_str(),
        qualified_name: definition.qualified_name.as_deref(),
        location: definition.location.as_ref().map(location),
        layout: layout,
        shape: shape(&definition.shape),
    }
}

pub(super) fn location(location: &Location) -> JsonValue {
    object! { file: location.file.as_str(), line: location.line }
}

fn shape(shape: &Shape) -> JsonValue {
    match shape {
        Shape::Struct(members) => object! { Struct: list(members, &member) },
        Shape::Union(members) => object! { Union: list(members, &member) },
        Shape::Enum { underlying, values } => {
            object! { Enum: { underlying: scalar(*underlying), values: list(values, &enumerator) } }
        }
        // A tag is made when a launcher is, and so is never stored.
        Shape::Opaque | Shape::Tag => "Opaque".into(),
        Shape::Incomplete => "Incomplete".into(),
        Shape::Rust(ty) => object! { Rust: super::v3::write_rust_type(ty) },
    }
}

/// An enum has at most 8 bytes, so the magnitude of a value fits in 64 bits.
fn enumerator((name, value): &(String, i128)) -> JsonValue {
    array![name.as_str(), Number::from_parts(*value >= 0, value.unsigned_abs() as u64, 0)]
}

fn member(member: &Member) -> JsonValue {
    let place = match member.place {
        Place::Bytes(offset) => object! { Bytes: offset },
        Place::Bits { start, width } => object! { Bits: { start: start, width: width } },
    };
    object! { name: member.name.as_str(), ty: ty(&member.ty), place: place }
}

pub(super) fn ty(value: &Type) -> JsonValue {
    match value {
        Type::Scalar(inner) => object! { Scalar: scalar(*inner) },
        Type::Vector(vector) => object! {
            Vector: {
                name: vector.name.as_str(),
                element: scalar(vector.element),
                len: vector.len,
                align: vector.align,
            }
        },
        Type::TensorMap => "TensorMap".into(),
        Type::Pointer { pointee, access: own } => {
            object! { Pointer: { pointee: pointee.as_deref().map(ty), access: access(*own) } }
        }
        Type::Array { element, len } => object! { Array: { element: ty(element), len: *len } },
        Type::Defined(key) => object! { Defined: key.0 },
        Type::Empty => "Empty".into(),
        Type::Word => "Word".into(),
    }
}

pub(super) fn access(access: Access) -> &'static str {
    match access {
        Access::Read => "Read",
        Access::Write => "Write",
    }
}

pub(super) fn scalar(scalar: Scalar) -> JsonValue {
    JsonValue::from(match scalar {
        Scalar::Int(bytes) => return object! { Int: bytes },
        Scalar::Uint(bytes) => return object! { Uint: bytes },
        Scalar::Bool => "Bool",
        Scalar::Isize => "Isize",
        Scalar::Usize => "Usize",
        Scalar::F16 => "F16",
        Scalar::Bf16 => "Bf16",
        Scalar::F32 => "F32",
        Scalar::F64 => "F64",
        Scalar::F8E4M3 => "F8E4M3",
        Scalar::F8E5M2 => "F8E5M2",
        Scalar::Texture => "Texture",
        Scalar::Surface => "Surface",
        Scalar::Stream => "Stream",
        Scalar::Event => "Event",
    })
}
