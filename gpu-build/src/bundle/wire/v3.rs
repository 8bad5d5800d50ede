//! Version 3 has all that version 2 has. It adds kernels that come with a declaration, as those in Rust
//! and Triton do, with their buffers, their divisors and their crates' types.
//!
//! Each addition is a field that is absent where it does not apply.

use jzon::{JsonValue, array, object};
use model::interface::{Declaration, GenericArgument, Passing, Signature, Syntax};
use model::types::RustType;

use super::field::{Field, Read};
use super::{read_types, write, write_types};
use crate::bundle::contents::Bundle;
use crate::bundle::json::list;

/// The sources that a bundle of this version was made from called gpu-device `gpu-kernel`.
pub(in crate::bundle) fn with_former_names(mut bundle: Bundle) -> Bundle {
    bundle.recipes.iter_mut().for_each(|recipe| recipe.has_former_name = true);
    bundle
}

/// The fields that list the first parameter of each buffer.
const BUFFERS: [(&str, Passing); 2] = [("slices", Passing::Slice), ("matrices", Passing::Matrix)];

pub(super) fn add_to_signature(stored: &mut JsonValue, signature: &Signature) {
    let Some(Declaration { syntax, path, generics, is_safe }) = &signature.declaration else {
        return;
    };
    stored["declaration"] = object! { path: write::texts(path), generics: list(generics, &write_generic), is_safe: *is_safe };
    if *syntax == Syntax::Triton {
        stored["declaration"]["is_triton"] = true.into();
        stored["divisors"] =
            list(&signature.divisors, &|(index, divisor)| array![*index, *divisor]);
    }
    for (name, kind) in BUFFERS {
        let of_kind = signature.passings.iter().filter(|(_, passing)| *passing == kind);
        stored[name] = JsonValue::Array(of_kind.map(|(first, _)| (*first).into()).collect());
    }
}

pub(super) fn complete_signature(signature: &mut Signature, stored: Field) -> Read<()> {
    let declaration = stored.get("declaration");
    if declaration.value.is_null() {
        return Ok(());
    }
    let is_triton = declaration.get("is_triton").optional(&Field::flag)? == Some(true);
    if is_triton {
        let read = |(index, divisor): (Field, Field)| Ok((index.number()?, divisor.number()?));
        signature.divisors = stored.get("divisors").list(&|field| field.pair().and_then(read))?;
    }
    signature.declaration = Some(Declaration {
        syntax: if is_triton { Syntax::Triton } else { Syntax::Rust },
        path: declaration.get("path").texts()?,
        generics: declaration.get("generics").list(&read_generic)?,
        is_safe: declaration.get("is_safe").flag()?,
    });
    for (name, kind) in BUFFERS {
        signature.passings.extend(stored.get(name).list(&|first| Ok((first.number()?, kind)))?);
    }
    signature.passings.sort_by_key(|(first, _)| *first);
    Ok(())
}

/// A value may have 128 bits, so it is text.
fn write_generic((name, argument): &(String, GenericArgument)) -> JsonValue {
    let argument = match argument {
        GenericArgument::Type { ty, name } => {
            object! { Type: { ty: write_types::ty(ty), name: name.as_str() } }
        }
        GenericArgument::Value { ty, value } => {
            object! { Value: { ty: write_types::scalar(*ty), value: value.to_string() } }
        }
    };
    array![name.as_str(), argument]
}

fn read_generic(field: Field) -> Read<(String, GenericArgument)> {
    let (name, argument) = field.pair()?;
    let argument = match argument.variant()? {
        ("Type", inner) => GenericArgument::Type {
            ty: read_types::ty(inner.get("ty"))?,
            name: inner.get("name").text()?,
        },
        ("Value", inner) => {
            let value = inner.get("value");
            let value = value.text()?.parse().map_err(|_| value.is_not("an integer"))?;
            GenericArgument::Value { ty: read_types::scalar(inner.get("ty"))?, value }
        }
        _ => return Err(argument.is_not("a generic argument")),
    };
    Ok((name.text()?, argument))
}

pub(super) fn write_rust_type(ty: &RustType) -> JsonValue {
    object! {
        path: ty.path.as_str(),
        parts: list(&ty.parts, &|(path, layout)| array![path.as_str(), layout.as_str()]),
        public_offsets: list(&ty.public_offsets, &|(field, offset)| array![field.as_str(), *offset]),
    }
}

pub(super) fn read_rust_type(field: Field) -> Read<RustType> {
    let part =
        |field: Field| field.pair().and_then(|(path, layout)| Ok((path.text()?, layout.text()?)));
    let offset =
        |field: Field| field.pair().and_then(|(name, offset)| Ok((name.text()?, offset.number()?)));
    Ok(RustType {
        path: field.get("path").text()?,
        parts: field.get("parts").list(&part)?,
        public_offsets: field.get("public_offsets").list(&offset)?,
    })
}
