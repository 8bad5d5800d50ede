//! The stored form of a library, with its declarations.

use jzon::{JsonValue, object};
use model::library::{Archive, Declarations, Function, HostType, Prototype};

use super::macros::{stored_enum, stored_struct};
use super::stored::{Blobs, Field, Result, Stored};
use crate::bundle::contents::StoredLibrary;

/// The archive's fields are in the same object as the host and the recipe.
impl Stored for StoredLibrary {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        let mut json = object! { "host": self.host.as_str(), "recipe": self.recipe.to_json(blobs) };
        for (name, value) in self.archive.to_json(blobs).entries_mut() {
            json[name] = value.take();
        }
        json
    }

    fn from_json(field: Field) -> Result<Self> {
        Ok(Self {
            host: field.get("host").read()?,
            recipe: field.get("recipe").read()?,
            archive: field.read()?,
        })
    }
}

stored_struct!(Archive {
    "name": name,
    "files": files,
    "is_left_out": is_left_out,
    "toolkit": toolkit,
    "targets": targets,
    "objects": objects,
    "runtimes": runtimes,
    "system_libraries": system_libraries = vec!["stdc++".to_owned()],
    "declarations": declarations,
});

stored_struct!(Declarations {
    "functions": functions,
    "types": types,
    "omissions": omissions,
    "failure": failure,
});

stored_struct!(Function {
    "name": name,
    "location": location,
    "docs": docs,
    "spelling": spelling,
    "prototype": prototype,
});

stored_struct!(Prototype { "parameters": parameters, "is_variadic": is_variadic, "result": result });

stored_enum!(HostType, "a host function's type" {
    "Void": Void,
    "Data": Data(ty),
    "Pointer": Pointer { "pointee": pointee, "access": access },
    "FunctionPointer": FunctionPointer(prototype),
});
