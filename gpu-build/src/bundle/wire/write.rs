//! Writes recipes and modules.

use jzon::object::Object as Fields;
use jzon::{JsonValue, array, object};
use model::binary::{Binary, Format, Object, Package};
use model::digest::Blob;
use model::interface::{Bounds, Global, Kernel, Parameter, Passing, Resources, Signature, Usage};
use model::target::{Code, Release, Scope, Target};

use super::body::Blobs;
use super::v3;
use super::write_types::{definitions, location, ty};
use crate::bundle::json::list;
use crate::bundle::recipe::Recipe;

pub(super) fn listed_target((first, second): &(Target, Code)) -> JsonValue {
    array![target(first), code(*second)]
}

pub(super) fn release(release: Release) -> JsonValue {
    object! { major: release.major, minor: release.minor }
}

pub(super) fn texts<'a>(texts: impl IntoIterator<Item = &'a String>) -> JsonValue {
    JsonValue::Array(texts.into_iter().map(|text| text.as_str().into()).collect())
}

pub(super) fn recipe(recipe: &Recipe) -> JsonValue {
    let mut settings = Fields::new();
    for (setter, value) in &recipe.settings {
        settings.insert(setter, value.clone());
    }
    let mut files = Fields::new();
    for (name, digest) in &recipe.files {
        files.insert(name, digest.to_string().into());
    }
    object! {
        module: texts(&recipe.module),
        settings: settings,
        files: files,
        folders: texts(&recipe.folders),
        names: texts(&recipe.names),
        surroundings: super::v4::write_surroundings(&recipe.surroundings),
    }
}

/// The manifest names an image by its digest, and the image itself is added to `blobs`.
pub(super) fn blob(bytes: &Blob, blobs: &mut Blobs) -> JsonValue {
    blobs.insert(bytes.digest, bytes.clone());
    bytes.digest.to_string().into()
}

pub(super) fn module(module: &Binary, blobs: &mut Blobs) -> JsonValue {
    let formats: Vec<_> = module.formats.iter().map(|one| format(*one).into()).collect();
    object! {
        path: texts(&module.path),
        source: module.source.as_str(),
        formats: JsonValue::Array(formats),
        section: module.section.as_deref(),
        requirement: module.requirement.as_deref(),
        toolkit: module.toolkit.map(release),
        interface: {
            kernels: list(&module.interface.kernels, &kernel),
            globals: list(&module.interface.globals, &global),
            types: definitions(&module.interface.types),
        },
        package: package(&module.package, blobs),
    }
}

fn package(package: &Package, blobs: &mut Blobs) -> JsonValue {
    let describe = |one: &Object| {
        object! { target: target(&one.target), format: format(one.format), options: one.options.as_str() }
    };
    let mut images = Vec::new();
    for image in &package.images {
        images.push(object! {
            format: format(image.format),
            target: image.target.as_ref().map(target),
            bytes: blob(&image.bytes, blobs),
            objects: list(&image.objects, &|index| (*index).into()),
        });
    }
    let mut custom = Vec::new();
    for (name, bytes) in &package.custom {
        custom.push(array![name.as_str(), blob(bytes, blobs)]);
    }
    object! {
        objects: list(&package.objects, &describe),
        images: JsonValue::Array(images),
        custom: JsonValue::Array(custom),
    }
}

fn kernel(kernel: &Kernel) -> JsonValue {
    object! {
        name: kernel.name.as_str(),
        launcher: kernel.launcher.as_ref().map(texts),
        signature: signature(&kernel.signature),
        targets: list(&kernel.targets, &target),
        resources: list(&kernel.resources, &|(first, second)| array![target(first), resources(second)]),
    }
}

fn signature(signature: &Signature) -> JsonValue {
    let parameter = |one: &Parameter| {
        object! { name: one.name.as_deref(), spelling: one.spelling.as_str(), ty: ty(&one.ty) }
    };
    let mut memrefs = Vec::new();
    let mut implicit = Vec::new();
    for &(first, passing) in &signature.passings {
        match passing {
            Passing::MemRef { rank } => memrefs.push(object! { first: first, rank: rank }),
            Passing::Implicit => implicit.push(first.into()),
            Passing::Direct | Passing::Slice | Passing::Matrix => {}
        }
    }
    let mut stored = object! {
        symbol: signature.symbol.as_str(),
        location: signature.location.as_ref().map(location),
        docs: texts(&signature.docs),
        parameters: list(&signature.parameters, &parameter),
        memrefs: JsonValue::Array(memrefs),
        implicit: JsonValue::Array(implicit),
    };
    v3::add_to_signature(&mut stored, signature);
    stored
}

fn global(global: &Global) -> JsonValue {
    object! {
        symbol: global.symbol.as_str(),
        path: texts(&global.path),
        spelling: global.spelling.as_str(),
        ty: ty(&global.ty),
        location: global.location.as_ref().map(location),
    }
}

fn numbers(numbers: &[u32]) -> JsonValue {
    list(numbers, &|number| (*number).into())
}

fn resources(resources: &Resources) -> JsonValue {
    let spills =
        resources.spills.map(|spills| object! { stores: spills.stores, loads: spills.loads });
    object! {
        bounds: bounds(&resources.bounds),
        usage: resources.usage.as_ref().map(usage),
        spills: spills,
    }
}

fn usage(usage: &Usage) -> JsonValue {
    object! {
        registers: usage.registers,
        shared_bytes: usage.shared_bytes,
        local_bytes: usage.local_bytes,
        parameter_offsets: numbers(&usage.parameter_offsets),
    }
}

fn bounds(bounds: &Bounds) -> JsonValue {
    let mut stored = object! {
        max_threads: bounds.max_threads,
        min_blocks: bounds.min_blocks,
        block: bounds.block.map(|sizes| numbers(&sizes)),
        cluster: bounds.cluster.map(|sizes| numbers(&sizes)),
        grid_counts_clusters: bounds.grid_counts_clusters,
        dynamic_shared_bytes: bounds.dynamic_shared_bytes,
    };
    // Only version 3 has it.
    if let Some(bytes) = bounds.scratch_bytes {
        stored["scratch_bytes"] = bytes.into();
    }
    stored
}

pub(super) fn target(target: &Target) -> JsonValue {
    match target {
        Target::Nvidia(arch) => {
            object! { Nvidia: { capability: arch.capability.0, scope: scope(arch.scope) } }
        }
        Target::Amd(name) => object! { Amd: name.as_str() },
    }
}

fn scope(scope: Scope) -> &'static str {
    match scope {
        Scope::Plain => "Plain",
        Scope::Family => "Family",
        Scope::Exact => "Exact",
    }
}

fn code(code: Code) -> &'static str {
    match code {
        Code::Real => "Real",
        Code::Virtual => "Virtual",
        Code::Both => "Both",
    }
}

fn format(format: Format) -> &'static str {
    match format {
        Format::Fatbin => "Fatbin",
        Format::Cubin => "Cubin",
        Format::Ptx => "Ptx",
        Format::Bitcode => "Bitcode",
        Format::Hsaco => "Hsaco",
    }
}
