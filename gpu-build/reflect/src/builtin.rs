//! Recognises the types that have a Rust counterpart of their own: scalars, and CUDA's vector and
//! handle types.

use std::path::Path;

use formats::dwarf::{Encoding, Graph, Node, Tag};
use formats::symbol;
use model::types::{Definitions, Scalar, Type, Vector};

/// CUDA aligns no vector to more than this, unless its name says so.
const MAX_NATURAL_ALIGN: u64 = 16;

/// The headers that define those types, without their extensions.
const HEADERS: [&str; 7] = [
    "vector_types",
    "cuda",
    "cuda_fp16",
    "cuda_bf16",
    "cuda_fp8",
    "__nv_nvrtc_builtin_header",
    "hip_runtime_api",
];

/// Whether a file that is not the user's is one of those headers.
pub(crate) fn is_header(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| HEADERS.iter().any(|header| stem == *header))
}

/// Recognises a type from debug info alone. Debug info has no namespaces, so a struct that is
/// not from one of the toolkit's headers is left to `recognise_elsewhere`.
pub fn recognise(graph: &Graph, node: &Node) -> Option<Type> {
    let name = node.name.as_deref()?;
    match node.tag {
        Tag::BaseType => base(node, name).map(Type::Scalar),
        Tag::Typedef => typedef(graph, node, name).map(Type::Scalar),
        _ if node.file.is_some_and(|file| graph.foreign_files.contains(&file)) => None,
        _ => by_name(node),
    }
}

/// A struct from any other file is CUDA's if the compiler says that it is at global scope, as in a
/// copy of CUDA's header. Where it could not be asked, only a name that is reserved decides.
pub(crate) fn recognise_elsewhere<'a>(
    node: &Node,
    qualified_name: impl FnOnce() -> Option<&'a str>,
) -> Option<Type> {
    let name = node.name.as_deref()?;
    let ty = by_name(node)?;
    let is_from_cuda = match qualified_name() {
        Some(qualified) => qualified == name,
        None => name.starts_with("__") || name == "CUtensorMap_st",
    };
    is_from_cuda.then_some(ty)
}

/// Finds the CUDA type that has this struct's name and size.
fn by_name(node: &Node) -> Option<Type> {
    if !matches!(node.tag, Tag::StructureType | Tag::ClassType) {
        return None;
    }
    let ty = named_struct(node.name.as_deref()?)?;
    match node.size {
        // A struct that is only pointed to may have no size in debug info.
        None | Some(0) => Some(ty),
        Some(size) => (ty.layout(&Definitions::new())?.size == size).then_some(ty),
    }
}

/// A typedef such as `size_t` counts only if it is the 64-bit integer that its name suggests, since
/// the user's own could be anything.
fn typedef(graph: &Graph, node: &Node, name: &str) -> Option<Scalar> {
    let scalar = alias(&symbol::own_name(name))?;
    let (_, real) = graph.resolve(node.ty)?;
    let expected = if scalar.is_signed() { Scalar::Int(8) } else { Scalar::Uint(8) };
    (real.tag == Tag::BaseType && base(real, "") == Some(expected)).then_some(scalar)
}

fn base(node: &Node, name: &str) -> Option<Scalar> {
    let Some(size @ (1 | 2 | 4 | 8 | 16)) = node.size else { return None };
    let size = size as u8;
    Some(match (node.encoding?, size) {
        (Encoding::Boolean, 1) => Scalar::Bool,
        (Encoding::Signed | Encoding::SignedChar, _) => Scalar::Int(size),
        (Encoding::Unsigned | Encoding::UnsignedChar | Encoding::Utf, _) => Scalar::Uint(size),
        (Encoding::Float, 2) if name.contains("bf") => Scalar::Bf16,
        (Encoding::Float, 2) => Scalar::F16,
        (Encoding::Float, 4) => Scalar::F32,
        (Encoding::Float, 8) => Scalar::F64,
        _ => return None,
    })
}

/// Finds a type by its demangled name at global scope, where no other type can have that name.
pub(crate) fn by_cpp_name(name: &str) -> Option<Type> {
    let scalar = match name {
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        _ => return integer_by_cpp_name(name).map(Type::Scalar).or_else(|| named_struct(name)),
    };
    Some(Type::Scalar(scalar))
}

pub(crate) fn integer_by_cpp_name(name: &str) -> Option<Scalar> {
    let (integer, kind): (fn(u8) -> Scalar, _) = match name.strip_prefix("unsigned ") {
        Some(kind) => (Scalar::Uint, kind),
        None => (Scalar::Int, name),
    };
    Some(match kind {
        "bool" => Scalar::Bool,
        "char" | "signed char" => integer(1),
        "short" => integer(2),
        "int" => integer(4),
        // The device's `long` is as wide as the host's.
        "long" if cfg!(windows) => integer(4),
        "long" | "long long" => integer(8),
        "__int128" => integer(16),
        _ => return None,
    })
}

fn alias(name: &str) -> Option<Scalar> {
    Some(match name {
        "size_t" | "uintptr_t" => Scalar::Usize,
        "ptrdiff_t" | "ssize_t" | "intptr_t" => Scalar::Isize,
        "cudaTextureObject_t" | "CUtexObject" => Scalar::Texture,
        "cudaSurfaceObject_t" | "CUsurfObject" => Scalar::Surface,
        _ => return None,
    })
}

pub fn named_struct(name: &str) -> Option<Type> {
    let vector =
        |element, len, align| Type::Vector(Vector { name: name.to_owned(), element, len, align });
    Some(match name {
        "__half" => Type::Scalar(Scalar::F16),
        "__nv_bfloat16" => Type::Scalar(Scalar::Bf16),
        "__nv_fp8_e4m3" => Type::Scalar(Scalar::F8E4M3),
        "__nv_fp8_e5m2" => Type::Scalar(Scalar::F8E5M2),
        "CUtensorMap_st" => Type::TensorMap,
        "__half2" => vector(Scalar::F16, 2, 4),
        "__nv_bfloat162" => vector(Scalar::Bf16, 2, 4),
        "dim3" => vector(Scalar::Uint(4), 3, 4),
        _ => Type::Vector(numbered_vector(name)?),
    })
}

/// A vector such as `float4`, or `double4_32a`, whose name states its alignment.
fn numbered_vector(name: &str) -> Option<Vector> {
    let first_digit = name.find(|c: char| c.is_ascii_digit())?;
    let (family, suffix) = name.split_at(first_digit);
    let element = vector_element(family)?;
    let size = element.size();
    let (len, align) = match suffix {
        "1" => (1, size),
        "2" => (2, 2 * size),
        "3" => (3, size),
        "4" => (4, (4 * size).min(MAX_NATURAL_ALIGN)),
        "4_16a" if size == 8 => (4, 16),
        "4_32a" if size == 8 => (4, 32),
        _ => return None,
    };
    Some(Vector { name: name.to_owned(), element, len, align })
}

fn vector_element(family: &str) -> Option<Scalar> {
    let (sign, kind) = family.strip_prefix('u').map_or(("", family), |kind| ("unsigned ", kind));
    match kind {
        "float" if sign.is_empty() => Some(Scalar::F32),
        "double" if sign.is_empty() => Some(Scalar::F64),
        "char" | "short" | "int" | "long" => integer_by_cpp_name(&format!("{sign}{kind}")),
        "longlong" => integer_by_cpp_name(&format!("{sign}long long")),
        _ => None,
    }
}
