//! Validates a module or library that was read from a bundle.
//!
//! `emit` assumes these properties. Compiler output always has them, but a file may not.

use std::collections::HashMap;

use model::binary::Binary;
use model::generic::{Hints, is_family_pattern};
use model::interface::{GenericArgument, Kernel, Passing, Signature, Unit};
use model::library::Archive;
use model::text::{is_identifier, is_library_name};
use model::types::{
    Definition, Definitions, Layout, MAX_TYPE_BYTES, Place, Scalar, Shape, Type, TypeKey,
};

/// The maximum depth of structs within structs, and of modules within modules.
const MAX_NESTING: usize = 256;

type Checked = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(problem) }
}

pub(super) fn module(Binary { path, interface, package, .. }: &Binary) -> Checked {
    require(is_path(path), "a bad name")?;
    for image in &package.images {
        let are_known = image.objects.iter().all(|index| *index < package.objects.len());
        require(are_known, "an image of an unknown object")?;
    }
    require(package.custom.iter().all(|(name, _)| is_identifier(name)), "a bad custom target")?;
    let types = &interface.types;
    definitions(types)?;
    if let Some(hints) = &interface.hints {
        self::hints(hints)?;
    }
    for kernel in &interface.kernels {
        self::kernel(kernel, types)?;
    }
    for global in &interface.globals {
        require(is_path(&global.path), "a variable with a bad name")?;
        ty(&global.ty, types)?;
    }
    Ok(())
}

fn hints(Hints { enums, families, .. }: &Hints) -> Checked {
    require(enums.values().all(|one| matches!(one.shape, Shape::Enum { .. })), "a bad enum")?;
    require(families.iter().all(|pattern| is_family_pattern(pattern)), "a bad family")?;
    definitions(enums)
}

pub(super) fn library(archive: &Archive) -> Checked {
    let Archive { runtimes, system_libraries, declarations, .. } = archive;
    // These names become file names and linker arguments.
    let mut names = runtimes.iter().map(|(name, _)| name).chain(system_libraries);
    require(names.all(|name| is_library_name(name)), "a runtime with a bad name")?;
    let types = &declarations.types;
    let mut checked = definitions(types);
    for function in &declarations.functions {
        function.prototype.clone().for_each_type(&mut |one| checked = checked.and(ty(one, types)));
    }
    checked
}

fn definitions(types: &Definitions) -> Checked {
    let mut depths = HashMap::new();
    for (key, definition) in types {
        nesting(*key, types, &mut depths, 0)?;
        self::definition(definition, types)?;
    }
    Ok(())
}

fn is_path(path: &[String]) -> bool {
    (1..=MAX_NESTING).contains(&path.len())
}

fn kernel(kernel: &Kernel, types: &Definitions) -> Checked {
    require(kernel.launcher.as_deref().is_none_or(is_path), "a kernel with a bad name")?;
    let Signature { parameters, passings, divisors, covers, tensor_maps, .. } = &kernel.signature;
    for (first, passing) in passings {
        let rank = if let Passing::MemRef { rank } = passing { *rank } else { 0 };
        let is_inside = *first < parameters.len() && rank < parameters.len();
        require(is_inside, "a memref outside its parameters")?;
        let is_buffer = matches!(
            passing,
            Passing::Slice | Passing::Matrix | Passing::Pitched | Passing::Counted
        );
        let is_whole = || {
            matches!(parameters[*first].ty, Type::Pointer { .. })
                && first + passing.width() <= parameters.len()
        };
        require(!is_buffer || is_whole(), "a buffer without its parameters")?;
    }
    for (first, cover) in covers {
        let passing = if matches!(cover.unit, Unit::Thread | Unit::Block) {
            Passing::Slice
        } else {
            Passing::Matrix
        };
        require(
            passings.contains(&(*first, passing)) && cover.rows > 0 && cover.columns > 0,
            "a bad owner of an output",
        )?;
    }
    for (index, map) in tensor_maps {
        let is_whole = passings.contains(&(map.matrix, Passing::Pitched))
            && passings.contains(&(*index, Passing::Implicit));
        require(is_whole, "a tensor map without its matrix")?;
    }
    require(divisors.iter().all(|(_, divisor)| divisor.is_power_of_two()), "a bad divisor")?;
    if let Some(declaration) = &kernel.signature.declaration {
        require(is_path(&declaration.path), "a kernel with a bad name")?;
        for (_, argument) in &declaration.generics {
            match argument {
                GenericArgument::Type { ty, .. } => self::ty(ty, types)?,
                GenericArgument::Value { ty, .. } => scalar(*ty)?,
            }
        }
    }
    parameters.iter().try_for_each(|parameter| ty(&parameter.ty, types))
}

fn scalar(scalar: Scalar) -> Checked {
    require(scalar.size().is_power_of_two() && scalar.size() <= 16, "an integer of an unknown size")
}

fn layout(Layout { size, align }: Layout) -> Checked {
    let is_possible = size.max(align) <= MAX_TYPE_BYTES && align.is_power_of_two();
    require(is_possible, "an impossible layout")
}

/// Validates a type. The recursion is bounded, because the JSON parser limits nesting.
fn ty(ty: &Type, types: &Definitions) -> Checked {
    match ty {
        Type::Scalar(own) => scalar(*own)?,
        Type::Pointer { pointee: Some(inner), .. } | Type::Array { element: inner, .. } => {
            self::ty(inner, types)?
        }
        _ => {}
    }
    layout(ty.layout(types).ok_or("a type that is not defined")?)
}

fn definition(definition: &Definition, types: &Definitions) -> Checked {
    layout(definition.layout)?;
    if let Shape::Enum { underlying, .. } = definition.shape {
        scalar(underlying)?;
    }
    let is_union = matches!(definition.shape, Shape::Union(_));
    let mut previous = 0;
    for member in definition.members() {
        ty(&member.ty, types)?;
        let (start, width) = match member.place {
            Place::Bytes(offset) => (offset.saturating_mul(8), 0),
            Place::Bits { start, width } => (start, width),
        };
        let is_inside = start.saturating_add(width) <= definition.layout.size * 8;
        require(is_inside && (is_union || start >= previous), "a member out of place")?;
        previous = start;
    }
    Ok(())
}

/// Returns the depth of the definitions that `key` contains by value. Fails if it contains itself.
///
/// `known` caches the results, and `above` counts the definitions that enclose this one.
fn nesting(
    key: TypeKey,
    types: &Definitions,
    known: &mut HashMap<TypeKey, usize>,
    above: usize,
) -> Result<usize, &'static str> {
    const TOO_DEEP: &str = "a type that holds itself, or is nested too deeply";
    if let Some(depth) = known.get(&key) {
        return Ok(*depth);
    }
    require(above < MAX_NESTING, TOO_DEEP)?;
    let mut depth = 0;
    for member in types.get(&key).map_or(&[][..], Definition::members) {
        let mut ty = &member.ty;
        while let Type::Array { element, .. } = ty {
            ty = element;
        }
        if let Type::Defined(inner) = ty {
            depth = depth.max(1 + nesting(*inner, types, known, above + 1)?);
        }
    }
    known.insert(key, depth);
    require(depth < MAX_NESTING, TOO_DEEP).map(|()| depth)
}
