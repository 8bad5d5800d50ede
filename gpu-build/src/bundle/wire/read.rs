//! Reads recipes and modules.

use std::collections::{BTreeMap, BTreeSet};

use model::binary::{Binary, Format, Image, Object, Package};
use model::digest::Blob;
use model::interface::{
    Bounds, Global, Interface, Kernel, Parameter, Passing, Resources, Signature, SpillBytes, Usage,
};
use model::target::{Arch, Capability, Code, Release, Scope, Target};

use super::body::Blobs;
use super::field::{Field, Read};
use super::read_types::{definitions, location, ty};
use super::v3;
use crate::bundle::recipe::Recipe;

pub(super) fn listed_target(field: Field) -> Read<(Target, Code)> {
    let (first, second) = field.pair()?;
    Ok((target(first)?, code(second)?))
}

pub(super) fn release(field: Field) -> Read<Release> {
    Ok(Release { major: field.get("major").number()?, minor: field.get("minor").number()? })
}

pub(super) fn recipe(field: Field) -> Read<Recipe> {
    let mut recipe = Recipe {
        module: field.get("module").texts()?,
        settings: BTreeMap::new(),
        files: BTreeMap::new(),
        folders: BTreeSet::new(),
        names: BTreeSet::new(),
        surroundings: field
            .get("surroundings")
            .optional(&super::v4::read_surroundings)?
            .unwrap_or_default(),
        has_former_name: false,
    };
    for (setter, setting) in field.get("settings").entries()? {
        recipe.settings.insert(setter.to_owned(), setting.value.clone());
    }
    for (name, digest) in field.get("files").entries()? {
        recipe.files.insert(name.to_owned(), digest.digest()?);
    }
    recipe.folders.extend(field.get("folders").texts()?);
    recipe.names.extend(field.get("names").texts()?);
    Ok(recipe)
}

pub(super) fn blob(field: Field, blobs: &Blobs) -> Read<Blob> {
    blobs.get(&field.digest()?).cloned().ok_or("an image is missing".into())
}

pub(super) fn module(field: Field, blobs: &Blobs) -> Read<Binary> {
    let mut formats = BTreeSet::new();
    formats.extend(field.get("formats").list(&format)?);
    let interface = field.get("interface");
    Ok(Binary {
        rust_crate: None,
        path: field.get("path").texts()?,
        source: field.get("source").text()?,
        formats,
        section: field.get("section").optional(&Field::text)?,
        requirement: field.get("requirement").optional(&Field::text)?,
        toolkit: field.get("toolkit").optional(&release)?,
        interface: Interface {
            kernels: interface.get("kernels").list(&kernel)?,
            globals: interface.get("globals").list(&global)?,
            types: definitions(interface.get("types"))?,
            ..Interface::default()
        },
        package: package(field.get("package"), blobs)?,
    })
}

fn package(field: Field, blobs: &Blobs) -> Read<Package> {
    let object = |field: Field| {
        Ok(Object {
            target: target(field.get("target"))?,
            format: format(field.get("format"))?,
            options: field.get("options").text()?,
        })
    };
    let image = |field: Field| {
        Ok(Image {
            format: format(field.get("format"))?,
            target: field.get("target").optional(&target)?,
            bytes: blob(field.get("bytes"), blobs)?,
            objects: field.get("objects").list(&Field::number)?,
        })
    };
    let custom = |field: Field| {
        let (name, bytes) = field.pair()?;
        Ok((name.text()?, blob(bytes, blobs)?))
    };
    Ok(Package {
        objects: field.get("objects").list(&object)?,
        images: field.get("images").list(&image)?,
        custom: field.get("custom").list(&custom)?,
    })
}

fn kernel(field: Field) -> Read<Kernel> {
    let row = |field: Field| {
        let (first, second) = field.pair()?;
        Ok((target(first)?, resources(second)?))
    };
    Ok(Kernel {
        name: field.get("name").text()?,
        launcher: field.get("launcher").optional(&Field::texts)?,
        signature: signature(field.get("signature"))?,
        targets: field.get("targets").list(&target)?,
        resources: field.get("resources").list(&row)?,
    })
}

fn signature(field: Field) -> Read<Signature> {
    let parameter = |field: Field| {
        Ok(Parameter {
            name: field.get("name").optional(&Field::text)?,
            spelling: field.get("spelling").text()?,
            ty: ty(field.get("ty"))?,
        })
    };
    let memref = |field: Field| {
        Ok((field.get("first").number()?, Passing::MemRef { rank: field.get("rank").number()? }))
    };
    let implicit = |field: Field| Ok((field.number()?, Passing::Implicit));
    let mut passings = field.get("memrefs").list(&memref)?;
    passings
        .extend(field.get("implicit").optional(&|all| all.list(&implicit))?.unwrap_or_default());
    let mut signature = Signature {
        symbol: field.get("symbol").text()?,
        location: field.get("location").optional(&location)?,
        docs: field.get("docs").texts()?,
        parameters: field.get("parameters").list(&parameter)?,
        passings,
        divisors: Vec::new(),
        declaration: None,
    };
    v3::complete_signature(&mut signature, field)?;
    Ok(signature)
}

fn global(field: Field) -> Read<Global> {
    Ok(Global {
        symbol: field.get("symbol").text()?,
        path: field.get("path").texts()?,
        spelling: field.get("spelling").text()?,
        ty: ty(field.get("ty"))?,
        location: field.get("location").optional(&location)?,
    })
}

fn resources(field: Field) -> Read<Resources> {
    let usage = |field: Field| {
        Ok(Usage {
            registers: field.get("registers").number()?,
            shared_bytes: field.get("shared_bytes").number()?,
            local_bytes: field.get("local_bytes").number()?,
            parameter_offsets: field.get("parameter_offsets").list(&Field::number)?,
        })
    };
    let spills = |field: Field| {
        Ok(SpillBytes {
            stores: field.get("stores").number()?,
            loads: field.get("loads").number()?,
        })
    };
    Ok(Resources {
        bounds: bounds(field.get("bounds"))?,
        usage: field.get("usage").optional(&usage)?,
        spills: field.get("spills").optional(&spills)?,
    })
}

fn bounds(field: Field) -> Read<Bounds> {
    let sizes = |field: Field| {
        <[u32; 3]>::try_from(field.list(&Field::number)?).map_err(|_| field.is_not("three sizes"))
    };
    Ok(Bounds {
        max_threads: field.get("max_threads").optional(&Field::number)?,
        min_blocks: field.get("min_blocks").optional(&Field::number)?,
        block: field.get("block").optional(&sizes)?,
        cluster: field.get("cluster").optional(&sizes)?,
        grid_counts_clusters: field.get("grid_counts_clusters").optional(&Field::flag)?
            == Some(true),
        dynamic_shared_bytes: field.get("dynamic_shared_bytes").optional(&Field::number)?,
        scratch_bytes: field.get("scratch_bytes").optional(&Field::number)?,
    })
}

pub(super) fn target(field: Field) -> Read<Target> {
    Ok(match field.variant()? {
        ("Nvidia", arch) => Target::Nvidia(Arch {
            capability: Capability(arch.get("capability").number()?),
            scope: scope(arch.get("scope"))?,
        }),
        ("Amd", name) => Target::Amd(name.text()?),
        _ => return Err(field.is_not("a target")),
    })
}

fn scope(field: Field) -> Read<Scope> {
    Ok(match field.variant()?.0 {
        "Plain" => Scope::Plain,
        "Family" => Scope::Family,
        "Exact" => Scope::Exact,
        _ => return Err(field.is_not("a target's scope")),
    })
}

fn code(field: Field) -> Read<Code> {
    Ok(match field.variant()?.0 {
        "Real" => Code::Real,
        "Virtual" => Code::Virtual,
        "Both" => Code::Both,
        _ => return Err(field.is_not("a kind of code")),
    })
}

fn format(field: Field) -> Read<Format> {
    Ok(match field.variant()?.0 {
        "Fatbin" => Format::Fatbin,
        "Cubin" => Format::Cubin,
        "Ptx" => Format::Ptx,
        "Bitcode" => Format::Bitcode,
        "Hsaco" => Format::Hsaco,
        _ => return Err(field.is_not("a format")),
    })
}
