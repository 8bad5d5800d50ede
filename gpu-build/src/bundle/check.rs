//! What `emit` takes for granted of a module that the compilers described, checked for one that
//! was read from a file.

use std::collections::HashMap;

use crate::binary::Binary;
use crate::formats::symbol::is_identifier;
use crate::interface::{
    Definition, Definitions, Layout, MAX_TYPE_BYTES, Place, Scalar, Shape, Type, TypeKey,
};

/// Of structs within structs, and of modules within modules.
const MAX_NESTING: usize = 256;

type Checked = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(problem) }
}

pub(super) fn module(Binary { path, interface, package, .. }: &Binary) -> Checked {
    let is_path = |path: &[String]| (1..=MAX_NESTING).contains(&path.len());
    require(is_path(path), "a bad name")?;
    let mut indices = package.images.iter().flat_map(|image| &image.objects);
    require(indices.all(|index| *index < package.objects.len()), "an image of an unknown object")?;
    require(package.custom.iter().all(|(name, _)| is_identifier(name)), "a bad custom target")?;
    let types = &interface.types;
    let mut depths = HashMap::new();
    for (key, definition) in types {
        nesting(*key, types, &mut depths, 0)?;
        self::definition(definition, types)?;
    }
    for kernel in &interface.kernels {
        let (parameters, memrefs) = (&kernel.signature.parameters, &kernel.signature.memrefs);
        require(kernel.launcher.as_deref().is_none_or(is_path), "a kernel with a bad name")?;
        let count = parameters.len();
        require(
            memrefs.iter().all(|memref| memref.first < count && memref.rank < count),
            "a memref outside its parameters",
        )?;
        parameters.iter().try_for_each(|parameter| ty(&parameter.ty, types))?;
    }
    interface.globals.iter().try_for_each(|global| {
        require(is_path(&global.path), "a variable with a bad name")
            .and_then(|()| ty(&global.ty, types))
    })
}

fn scalar(scalar: Scalar) -> Checked {
    require(scalar.size().is_power_of_two() && scalar.size() <= 16, "an integer of an unknown size")
}

fn layout(Layout { size, align }: Layout) -> Checked {
    require(
        size <= MAX_TYPE_BYTES && align <= MAX_TYPE_BYTES && align.is_power_of_two(),
        "an impossible layout",
    )
}

/// The JSON reader has limited its depth.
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
    let (is_union, mut previous) = (matches!(definition.shape, Shape::Union(_)), 0);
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

/// How deep the definitions that this one holds by value go. One that holds itself has no end.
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
