//! The stored form of types and their definitions.

use jzon::JsonValue;
use model::types::{
    Access, Definition, Definitions, Layout, Location, Member, Place, RustType, Scalar, Shape,
    Type, TypeKey, Vector,
};

use super::macros::{stored_enum, stored_newtype, stored_struct};
use super::stored::{Blobs, Field, Result, Stored};

stored_enum!(Type, "a type" {
    "Scalar": Scalar(scalar),
    "Vector": Vector(vector),
    "TensorMap": TensorMap,
    "Pointer": Pointer { "pointee": pointee, "access": access },
    "Array": Array { "element": element, "len": len },
    "Defined": Defined(key),
    "Empty": Empty,
    "Word": Word,
});

stored_enum!(Scalar, "a scalar" {
    "Bool": Bool,
    "Int": Int(bytes), "Uint": Uint(bytes), "Isize": Isize, "Usize": Usize,
    "F16": F16, "Bf16": Bf16, "F32": F32, "F64": F64, "F8E4M3": F8E4M3, "F8E5M2": F8E5M2,
    "Texture": Texture, "Surface": Surface, "Stream": Stream, "Event": Event,
});

stored_struct!(Vector { "name": name, "element": element, "len": len, "align": align });
stored_enum!(Access, "`Read` or `Write`" { "Read": Read, "Write": Write });
stored_newtype!(TypeKey);

impl Stored for Definitions {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        let entries = self.iter().map(|(key, value)| (key.0.to_string(), value.to_json(blobs)));
        JsonValue::Object(entries.collect())
    }

    fn from_json(field: Field) -> Result<Self> {
        let mut definitions = Self::new();
        for entry in field.fields()? {
            let key = entry.name.parse().map_err(|_| field.expected("keyed by numbers"))?;
            definitions.insert(TypeKey(key), entry.read()?);
        }
        Ok(definitions)
    }
}

stored_struct!(Definition {
    "name": name,
    "qualified_name": qualified_name,
    "aliases": aliases = Default::default(),
    "location": location,
    "layout": layout,
    "shape": shape,
});

stored_struct!(Location { "file": file, "line": line });
stored_struct!(Layout { "size": size, "align": align });

stored_enum!(Shape, "a shape" {
    "Struct": Struct(members),
    "Union": Union(members),
    "Enum": Enum { "underlying": underlying, "values": values },
    // Tags are made with the launchers, which are not stored.
    "Opaque": Opaque | Tag,
    "Incomplete": Incomplete,
    "Rust": Rust(ty),
});

stored_struct!(Member { "name": name, "ty": ty, "place": place });

stored_enum!(Place, "a place" {
    "Bytes": Bytes(offset),
    "Bits": Bits { "start": start, "width": width },
});

stored_struct!(RustType { "path": path, "parts": parts, "public_offsets": public_offsets });
