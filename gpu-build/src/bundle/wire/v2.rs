//! Version 2 has all that version 1 has. It adds each module's hints for generic launchers, and the
//! libraries of each host.

use jzon::{JsonValue, array, object};
use model::generic::Hints;
use model::target::{Code, Target};

use super::body::{self, Blobs};
use super::field::{Field, Read};
use super::{read_library, read_types, v1, write, write_library, write_types};
use crate::bundle::contents::{Bundle, Contents, StoredLibrary};
use crate::bundle::json::list;
use crate::bundle::recipe::Recipe;

pub(in crate::bundle) fn read(bytes: &[u8]) -> Read<Bundle> {
    body::read(bytes, bundle)
}

fn bundle(field: Field, blobs: &Blobs) -> Read<Bundle> {
    let mut bundle = v1::bundle(field, blobs)?;
    let stored_modules = field.get("contents").get("modules").items()?;
    for (module, stored) in bundle.contents.modules.iter_mut().zip(stored_modules) {
        module.interface.hints = Some(read_hints(stored.get("hints"))?);
    }
    bundle.libraries = field.get("libraries").list(&|one| read_library::library(one, blobs))?;
    Ok(bundle)
}

fn read_hints(field: Field) -> Read<Hints> {
    let names = |field: Field| {
        let (template, parameters) = field.pair()?;
        Ok((template.text()?, parameters.texts()?))
    };
    Ok(Hints {
        enums: read_types::definitions(field.get("enums"))?,
        parameter_names: field.get("parameter_names").list(&names)?,
        families: field.get("families").texts()?,
    })
}

pub(in crate::bundle) fn write(
    targets: &[(Target, Code)],
    recipes: &[Recipe],
    contents: &Contents,
    libraries: &[StoredLibrary],
) -> Vec<u8> {
    let mut blobs = Blobs::new();
    let mut modules = Vec::new();
    for module in &contents.modules {
        let mut stored = write::module(module, &mut blobs);
        stored["hints"] = module.interface.hints.as_ref().map(write_hints).into();
        modules.push(stored);
    }
    let libdevice = contents.libdevice.as_ref().map(|bytes| write::blob(bytes, &mut blobs));
    let libraries = libraries.iter().map(|one| write_library::library(one, &mut blobs)).collect();
    let bundle = object! {
        targets: list(targets, &write::listed_target),
        recipes: list(recipes, &write::recipe),
        contents: { modules: JsonValue::Array(modules), libdevice: libdevice },
        libraries: JsonValue::Array(libraries),
    };
    body::write(bundle, &blobs)
}

fn write_hints(hints: &Hints) -> JsonValue {
    let names = |(template, parameters): &(String, Vec<String>)| {
        array![template.as_str(), write::texts(parameters)]
    };
    object! {
        enums: write_types::definitions(&hints.enums),
        parameter_names: list(&hints.parameter_names, &names),
        families: write::texts(&hints.families),
    }
}
