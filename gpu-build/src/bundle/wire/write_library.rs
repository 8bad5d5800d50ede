//! Writes a library, with its declarations.

use jzon::{JsonValue, array, object};
use model::library::{Archive, Declarations, Function, HostType, Prototype};

use super::body::Blobs;
use super::write::{blob, recipe, release, target, texts};
use super::write_types::{access, definitions, location, ty};
use crate::bundle::contents::StoredLibrary;
use crate::bundle::json::list;

pub(super) fn library(library: &StoredLibrary, blobs: &mut Blobs) -> JsonValue {
    let Archive { name, files, is_left_out, toolkit, targets, objects, runtimes, declarations } =
        &library.archive;
    let objects = objects.iter().map(|bytes| blob(bytes, blobs)).collect();
    let runtimes = runtimes.iter().map(|(name, bytes)| array![name.as_str(), blob(bytes, blobs)]);
    object! {
        host: library.host.as_str(),
        recipe: recipe(&library.recipe),
        name: name.as_str(),
        files: *files,
        is_left_out: *is_left_out,
        toolkit: toolkit.map(release),
        targets: list(targets, &target),
        objects: JsonValue::Array(objects),
        runtimes: JsonValue::Array(runtimes.collect()),
        declarations: self::declarations(declarations),
    }
}

fn declarations(Declarations { functions, types, omissions, failure }: &Declarations) -> JsonValue {
    object! {
        functions: list(functions, &function),
        types: definitions(types),
        omissions: list(omissions, &|(name, reason)| array![name.as_str(), reason.as_str()]),
        failure: failure.as_deref(),
    }
}

fn function(function: &Function) -> JsonValue {
    object! {
        name: function.name.as_str(),
        location: function.location.as_ref().map(location),
        docs: texts(&function.docs),
        spelling: function.spelling.as_str(),
        prototype: prototype(&function.prototype),
    }
}

fn prototype(prototype: &Prototype) -> JsonValue {
    object! {
        parameters: list(&prototype.parameters, &|(name, ty)| array![name.as_deref(), host_type(ty)]),
        is_variadic: prototype.is_variadic,
        result: host_type(&prototype.result),
    }
}

fn host_type(value: &HostType) -> JsonValue {
    match value {
        HostType::Void => "Void".into(),
        HostType::Data(data) => object! { Data: ty(data) },
        HostType::Pointer { pointee, access: own } => {
            object! { Pointer: { pointee: host_type(pointee), access: access(*own) } }
        }
        HostType::FunctionPointer(inner) => object! { FunctionPointer: prototype(inner) },
    }
}
