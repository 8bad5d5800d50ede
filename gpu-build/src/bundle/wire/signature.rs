//! The stored form of a kernel's signature. It has one list for each way to pass an argument.

use jzon::{JsonValue, object};
use model::interface::{
    Cover, Declaration, GenericArgument, Parameter, Passing, Signature, Syntax, TensorMap, Unit,
};

use super::macros::{stored_enum, stored_struct};
use super::stored::{Blobs, Field, Result, Stored};

stored_struct!(Signature {
    "symbol": symbol,
    "location": location,
    "docs": docs,
    "parameters": parameters;
    passings = Vec::new(),
    declaration = None,
    divisors = Vec::new(),
    covers = Vec::new(),
    tensor_maps = Vec::new(),
} then write_passings_and_declaration, read_passings_and_declaration);

stored_struct!(Parameter { "name": name, "spelling": spelling, "ty": ty });
stored_struct!(Cover { "unit": unit, "rows": rows, "columns": columns });
stored_struct!(TensorMap { "matrix": matrix, "rows": rows, "panels": panels });
stored_enum!(Unit, "a unit of a launch" {
    "Thread": Thread, "Block": Block, "Place": Place,
    "WarpForRow": WarpForRow, "BlockForRow": BlockForRow, "BlockForTile": BlockForTile,
});

/// The fields that list the first parameter of each buffer. Only a kernel with a declaration has them, and older
/// bundles lack the last two.
const BUFFERS: [(&str, Passing); 4] = [
    ("slices", Passing::Slice),
    ("matrices", Passing::Matrix),
    ("pitched", Passing::Pitched),
    ("counted", Passing::Counted),
];

fn write_passings_and_declaration(signature: &Signature, json: &mut JsonValue, blobs: &mut Blobs) {
    let mut memrefs = Vec::new();
    for &(first, passing) in &signature.passings {
        match passing {
            Passing::MemRef { rank } => memrefs.push(object! { "first": first, "rank": rank }),
            // No wildcard, so that a new way of passing does not compile until it is stored.
            Passing::Direct
            | Passing::Implicit
            | Passing::Slice
            | Passing::Matrix
            | Passing::Pitched
            | Passing::Counted => {}
        }
    }
    let indices = |kind| {
        let matching = signature.passings.iter().filter(|(_, passing)| *passing == kind);
        JsonValue::Array(matching.map(|(first, _)| (*first).into()).collect())
    };
    json["memrefs"] = JsonValue::Array(memrefs);
    json["implicit"] = indices(Passing::Implicit);

    let Some(declaration) = &signature.declaration else { return };
    json["declaration"] = declaration.to_json(blobs);
    json["divisors"] = signature.divisors.to_json(blobs);
    json["covers"] = signature.covers.to_json(blobs);
    json["tensor_maps"] = signature.tensor_maps.to_json(blobs);
    for (name, kind) in BUFFERS {
        json[name] = indices(kind);
    }
}

fn read_passings_and_declaration(mut signature: Signature, object: Field) -> Result<Signature> {
    let passings = &mut signature.passings;
    for memref in object.get("memrefs").items()? {
        let first = memref.get("first").read()?;
        passings.push((first, Passing::MemRef { rank: memref.get("rank").read()? }));
    }
    for index in object.get("implicit").read::<Option<Vec<usize>>>()?.unwrap_or_default() {
        passings.push((index, Passing::Implicit));
    }

    signature.declaration = object.get("declaration").read()?;
    signature.divisors = object.get("divisors").read::<Option<_>>()?.unwrap_or_default();
    signature.covers = object.get("covers").read::<Option<_>>()?.unwrap_or_default();
    signature.tensor_maps = object.get("tensor_maps").read::<Option<_>>()?.unwrap_or_default();
    for (name, kind) in BUFFERS {
        let firsts = object.get(name).read::<Option<Vec<usize>>>()?.unwrap_or_default();
        passings.extend(firsts.into_iter().map(|first| (first, kind)));
    }
    passings.sort_by_key(|(first, _)| *first);
    Ok(signature)
}

stored_struct!(Declaration {
    "path": path,
    "generics": generics,
    "is_safe": is_safe;
    syntax = Syntax::Rust,
} then write_syntax, read_syntax);

fn write_syntax(declaration: &Declaration, json: &mut JsonValue, _: &mut Blobs) {
    if declaration.syntax == Syntax::Triton {
        json["is_triton"] = true.into();
    }
}

fn read_syntax(mut declaration: Declaration, object: Field) -> Result<Declaration> {
    if object.get("is_triton").read::<Option<bool>>()? == Some(true) {
        declaration.syntax = Syntax::Triton;
    }
    Ok(declaration)
}

/// A value may need 128 bits, so it is stored as text.
impl Stored for GenericArgument {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        match self {
            Self::Type { ty, name } => {
                object! { "Type": { "ty": ty.to_json(blobs), "name": name.as_str() } }
            }
            Self::Value { ty, value } => {
                object! { "Value": { "ty": ty.to_json(blobs), "value": value.to_string() } }
            }
        }
    }

    fn from_json(field: Field) -> Result<Self> {
        let (tag, content) = field.variant()?;
        let ty = content.get("ty");
        match tag {
            "Type" => Ok(Self::Type { ty: ty.read()?, name: content.get("name").read()? }),
            "Value" => {
                let text = content.get("value");
                let value = text.read::<String>()?.parse();
                let value = value.map_err(|_| text.expected("an integer"))?;
                Ok(Self::Value { ty: ty.read()?, value })
            }
            _ => Err(field.expected("a generic argument")),
        }
    }
}
