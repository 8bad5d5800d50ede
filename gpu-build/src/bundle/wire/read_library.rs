//! Reads a library, with its declarations.

use model::library::{Archive, Declarations, Function, HostType, Prototype};

use super::body::Blobs;
use super::field::{Field, Read};
use super::read::{blob, recipe, release, target};
use super::read_types::{access, definitions, location, ty};
use crate::bundle::contents::StoredLibrary;

pub(super) fn library(field: Field, blobs: &Blobs) -> Read<StoredLibrary> {
    let runtime = |field: Field| {
        let (name, bytes) = field.pair()?;
        Ok((name.text()?, blob(bytes, blobs)?))
    };
    Ok(StoredLibrary {
        host: field.get("host").text()?,
        recipe: recipe(field.get("recipe"))?,
        archive: Archive {
            name: field.get("name").text()?,
            files: field.get("files").number()?,
            is_left_out: field.get("is_left_out").flag()?,
            toolkit: field.get("toolkit").optional(&release)?,
            targets: field.get("targets").list(&target)?,
            objects: field.get("objects").list(&|one| blob(one, blobs))?,
            runtimes: field.get("runtimes").list(&runtime)?,
            declarations: declarations(field.get("declarations"))?,
        },
    })
}

fn declarations(field: Field) -> Read<Declarations> {
    let omission = |field: Field| {
        let (name, reason) = field.pair()?;
        Ok((name.text()?, reason.text()?))
    };
    Ok(Declarations {
        functions: field.get("functions").list(&function)?,
        types: definitions(field.get("types"))?,
        omissions: field.get("omissions").list(&omission)?,
        failure: field.get("failure").optional(&Field::text)?,
    })
}

fn function(field: Field) -> Read<Function> {
    Ok(Function {
        name: field.get("name").text()?,
        location: field.get("location").optional(&location)?,
        docs: field.get("docs").texts()?,
        spelling: field.get("spelling").text()?,
        prototype: prototype(field.get("prototype"))?,
    })
}

fn prototype(field: Field) -> Read<Prototype> {
    let parameter = |field: Field| {
        let (name, ty) = field.pair()?;
        Ok((name.optional(&Field::text)?, host_type(ty)?))
    };
    Ok(Prototype {
        parameters: field.get("parameters").list(&parameter)?,
        is_variadic: field.get("is_variadic").flag()?,
        result: host_type(field.get("result"))?,
    })
}

fn host_type(field: Field) -> Read<HostType> {
    Ok(match field.variant()? {
        ("Void", _) => HostType::Void,
        ("Data", inner) => HostType::Data(ty(inner)?),
        ("Pointer", inner) => HostType::Pointer {
            pointee: host_type(inner.get("pointee"))?.into(),
            access: access(inner.get("access"))?,
        },
        ("FunctionPointer", inner) => HostType::FunctionPointer(prototype(inner)?.into()),
        _ => return Err(field.is_not("a host function's type")),
    })
}
