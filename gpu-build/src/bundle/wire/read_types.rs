//! Reads types.

use model::types::{
    Access, Definition, Definitions, Layout, Location, Member, Place, Scalar, Shape, Type, TypeKey,
    Vector,
};

use super::field::{Field, Read};

pub(super) fn definitions(field: Field) -> Read<Definitions> {
    let mut definitions = Definitions::new();
    for (key, value) in field.entries()? {
        let key = key.parse().map_err(|_| field.is_not("keyed by numbers"))?;
        definitions.insert(TypeKey(key), definition(value)?);
    }
    Ok(definitions)
}

fn definition(field: Field) -> Read<Definition> {
    let layout = field.get("layout");
    Ok(Definition {
        name: field.get("name").text()?,
        qualified_name: field.get("qualified_name").optional(&Field::text)?,
        location: field.get("location").optional(&location)?,
        layout: Layout { size: layout.get("size").number()?, align: layout.get("align").number()? },
        shape: shape(field.get("shape"))?,
    })
}

pub(super) fn location(field: Field) -> Read<Location> {
    Ok(Location { file: field.get("file").text()?, line: field.get("line").number()? })
}

fn shape(field: Field) -> Read<Shape> {
    Ok(match field.variant()? {
        ("Struct", members) => Shape::Struct(members.list(&member)?),
        ("Union", members) => Shape::Union(members.list(&member)?),
        ("Enum", inner) => Shape::Enum {
            underlying: scalar(inner.get("underlying"))?,
            values: inner.get("values").list(&enumerator)?,
        },
        ("Opaque", _) => Shape::Opaque,
        ("Incomplete", _) => Shape::Incomplete,
        ("Rust", inner) => Shape::Rust(super::v3::read_rust_type(inner)?),
        _ => return Err(field.is_not("a shape")),
    })
}

fn enumerator(field: Field) -> Read<(String, i128)> {
    let (name, value) = field.pair()?;
    Ok((name.text()?, value.number()?))
}

fn member(field: Field) -> Read<Member> {
    let place = match field.get("place").variant()? {
        ("Bytes", offset) => Place::Bytes(offset.number()?),
        ("Bits", bits) => {
            Place::Bits { start: bits.get("start").number()?, width: bits.get("width").number()? }
        }
        _ => return Err(field.get("place").is_not("a place")),
    };
    Ok(Member { name: field.get("name").text()?, ty: ty(field.get("ty"))?, place })
}

pub(super) fn ty(field: Field) -> Read<Type> {
    Ok(match field.variant()? {
        ("Scalar", inner) => Type::Scalar(scalar(inner)?),
        ("Vector", inner) => Type::Vector(Vector {
            name: inner.get("name").text()?,
            element: scalar(inner.get("element"))?,
            len: inner.get("len").number()?,
            align: inner.get("align").number()?,
        }),
        ("TensorMap", _) => Type::TensorMap,
        ("Pointer", inner) => Type::Pointer {
            pointee: inner.get("pointee").optional(&ty)?.map(Box::new),
            access: access(inner.get("access"))?,
        },
        ("Array", inner) => Type::Array {
            element: Box::new(ty(inner.get("element"))?),
            len: inner.get("len").number()?,
        },
        ("Defined", key) => Type::Defined(TypeKey(key.number()?)),
        ("Empty", _) => Type::Empty,
        ("Word", _) => Type::Word,
        _ => return Err(field.is_not("a type")),
    })
}

pub(super) fn access(field: Field) -> Read<Access> {
    Ok(match field.variant()?.0 {
        "Read" => Access::Read,
        "Write" => Access::Write,
        _ => return Err(field.is_not("`Read` or `Write`")),
    })
}

pub(super) fn scalar(field: Field) -> Read<Scalar> {
    Ok(match field.variant()? {
        ("Int", bytes) => Scalar::Int(bytes.number()?),
        ("Uint", bytes) => Scalar::Uint(bytes.number()?),
        ("Bool", _) => Scalar::Bool,
        ("Isize", _) => Scalar::Isize,
        ("Usize", _) => Scalar::Usize,
        ("F16", _) => Scalar::F16,
        ("Bf16", _) => Scalar::Bf16,
        ("F32", _) => Scalar::F32,
        ("F64", _) => Scalar::F64,
        ("F8E4M3", _) => Scalar::F8E4M3,
        ("F8E5M2", _) => Scalar::F8E5M2,
        ("Texture", _) => Scalar::Texture,
        ("Surface", _) => Scalar::Surface,
        ("Stream", _) => Scalar::Stream,
        ("Event", _) => Scalar::Event,
        _ => return Err(field.is_not("a scalar")),
    })
}
