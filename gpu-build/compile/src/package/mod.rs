//! A module's objects become the images that are embedded.

use formats::ptx;
use model::binary::{Format, Image, Object, Package};
use model::compiled::Compiled;
use model::digest::Blob;
use model::error::{self, Result};
use model::plan::ModulePlan;
use model::target::Target;

use crate::backend::fatbinary::{self, Member};
use crate::context::Services;
use crate::language::Objects;
use crate::unit::Unit;

/// An object with its bytes.
struct Part<'a> {
    object: Object,
    bytes: &'a Blob,
    in_fatbin: bool,
    ptxas_options: &'a [String],
}

pub fn package(plan: &ModulePlan, objects: &Objects, services: Services) -> Result<Package> {
    match objects {
        Objects::Compiled(all) => images(plan, &parts_of(all), services),
        Objects::ReadyMade(format, inside) => ready_made(plan, *format, inside, services),
    }
}

fn parts_of(all: &[Compiled]) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for compiled in all {
        for (format, bytes) in compiled.objects() {
            let mut options = compiled.options.clone();
            if format == Format::Cubin {
                let more =
                    compiled.cubin_options.iter().filter(|one| !compiled.options.contains(one));
                options.extend(more.cloned());
            }
            let object =
                Object { target: compiled.target.clone(), format, options: options.join(" ") };
            let in_fatbin =
                format == Format::Cubin || (format == Format::Ptx && compiled.code.has_ptx());
            parts.push(Part { object, bytes, in_fatbin, ptxas_options: &compiled.cubin_options });
        }
    }
    parts
}

/// The module's source has the format `own`. A cubin can still be put into a fatbin.
fn ready_made(
    plan: &ModulePlan,
    own: Format,
    inside: &[(Target, Format)],
    services: Services,
) -> Result<Package> {
    if let Some(format) = plan.formats.iter().find(|format| ![own, Format::Fatbin].contains(format))
    {
        let problem = format!(
            "a ready-made image cannot become {format:?}. Give its module `formats([Format::{own:?}])`"
        );
        return Err(error::in_source(&plan.source().path, problem));
    }
    let bytes = &plan.source().content;
    let object = |(target, format)| Object { target, format, options: String::new() };
    let objects = Vec::from_iter(inside.iter().cloned().map(object));
    if own == Format::Cubin {
        let part = |object| Part { object, bytes, in_fatbin: true, ptxas_options: &[] };
        return images(plan, &Vec::from_iter(objects.into_iter().map(part)), services);
    }
    let all = (0..objects.len()).collect();
    let image = Image { format: own, target: None, bytes: bytes.clone(), objects: all };
    Ok(Package { objects, images: vec![image], custom: Vec::new() })
}

/// The fatbin, and then each object whose own format the module asks for.
fn images(plan: &ModulePlan, parts: &[Part], services: Services) -> Result<Package> {
    let mut package = Package::default();
    if plan.formats.contains(&Format::Fatbin) {
        add_fatbin(&mut package, plan, parts, services)?;
    }
    for part in parts.iter().filter(|part| plan.formats.contains(&part.object.format)) {
        let Part { object, bytes, .. } = part;
        let is_ptx = object.format == Format::Ptx;
        let bytes = if is_ptx { ptx::terminated(bytes).into() } else { Blob::clone(bytes) };
        let objects = vec![index_of(object, &mut package)];
        let target = Some(object.target.clone());
        package.images.push(Image { format: object.format, target, bytes, objects });
    }
    Ok(package)
}

fn add_fatbin(
    package: &mut Package,
    plan: &ModulePlan,
    parts: &[Part],
    services: Services,
) -> Result<()> {
    let Some(first) = parts.iter().find(|part| part.in_fatbin) else { return Ok(()) };
    let mut members = Vec::new();
    let mut objects = Vec::new();
    for part in parts.iter().filter(|part| part.in_fatbin) {
        let Some(arch) = part.object.target.nvidia() else { continue };
        let is_ptx = part.object.format == Format::Ptx;
        members.push(Member { arch, is_ptx, bytes: part.bytes.clone() });
        objects.push(index_of(&part.object, package));
    }
    let bytes = fatbinary::pack(Unit::of_module(plan), &members, first.ptxas_options, services)?;
    package.images.push(Image { format: Format::Fatbin, target: None, bytes, objects });
    Ok(())
}

/// Adds the object if it is new. Several images may hold the same one.
fn index_of(object: &Object, package: &mut Package) -> usize {
    package.objects.iter().position(|known| known == object).unwrap_or_else(|| {
        package.objects.push(object.clone());
        package.objects.len() - 1
    })
}
