//! The types that have a Rust counterpart of their own: scalars, and CUDA's vector and handle types.

use std::path::Path;

use crate::formats::dwarf::{Graph, Node};
use crate::interface::{Scalar, Type, Vector};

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
pub(super) fn is_header(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| HEADERS.iter().any(|header| stem == *header))
}

/// The type, where debug info alone shows it. Debug info has no namespaces, so a struct that is
/// not from one of the toolkit's headers is left to [`recognise_elsewhere`].
pub(super) fn recognise(graph: &Graph, node: &Node) -> Option<Type> {
    let name = node.name.as_deref()?;
    match node.tag {
        gimli::DW_TAG_base_type => base(node, name).map(Type::Scalar),
        gimli::DW_TAG_typedef => {
            // The user's own `size_t` could be anything.
            let (_, real) = graph.resolve(node.ty)?;
            let scalar = alias(name)?;
            let expected = if scalar.is_signed() { Scalar::Int(8) } else { Scalar::Uint(8) };
            (real.tag == gimli::DW_TAG_base_type && base(real, "") == Some(expected))
                .then_some(Type::Scalar(scalar))
        }
        _ if node.file.is_some_and(|file| graph.foreign_files.contains(&file)) => None,
        _ => by_name(node),
    }
}

/// A struct from any other file is CUDA's if the compiler says that it is at global scope, as in a
/// copy of CUDA's header. Where it could not be asked, only a name that is reserved decides.
pub(super) fn recognise_elsewhere<'a>(
    node: &Node,
    qualified_name: impl FnOnce() -> Option<&'a str>,
) -> Option<Type> {
    let name = node.name.as_deref()?;
    let is_reserved = name.starts_with("__") || name == "CUtensorMap_st";
    by_name(node).filter(|_| qualified_name().map_or(is_reserved, |qualified| qualified == name))
}

fn by_name(node: &Node) -> Option<Type> {
    let is_struct = matches!(node.tag, gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type);
    record(node.name.as_deref().filter(|_| is_struct)?, node.size.filter(|size| *size > 0))
}

fn base(node: &Node, name: &str) -> Option<Scalar> {
    let size = node.size.filter(|size| size.is_power_of_two() && *size <= 16)? as u8;
    Some(match (node.encoding?, size) {
        (gimli::DW_ATE_boolean, 1) => Scalar::Bool,
        (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, _) => Scalar::Int(size),
        (gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF, _) => {
            Scalar::Uint(size)
        }
        (gimli::DW_ATE_float, 2) if name.contains("bf") => Scalar::Bf16,
        (gimli::DW_ATE_float, 2) => Scalar::F16,
        (gimli::DW_ATE_float, 4) => Scalar::F32,
        (gimli::DW_ATE_float, 8) => Scalar::F64,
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

/// `size` is `None` where the struct is only pointed to.
fn record(name: &str, size: Option<u64>) -> Option<Type> {
    let vector =
        |element, len, align| Type::Vector(Vector { name: name.to_owned(), element, len, align });
    let ty = match name {
        "__half" => Type::Scalar(Scalar::F16),
        "__nv_bfloat16" => Type::Scalar(Scalar::Bf16),
        "__nv_fp8_e4m3" => Type::Scalar(Scalar::F8E4M3),
        "__nv_fp8_e5m2" => Type::Scalar(Scalar::F8E5M2),
        "CUtensorMap_st" => Type::TensorMap,
        "__half2" => vector(Scalar::F16, 2, 4),
        "__nv_bfloat162" => vector(Scalar::Bf16, 2, 4),
        "dim3" => vector(Scalar::Uint(4), 3, 4),
        _ => {
            let (family, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
            let (len, align) = match rest {
                "1" | "2" | "3" | "4" => (rest.parse::<u8>().ok()?, None),
                "4_16a" => (4, Some(16)),
                "4_32a" => (4, Some(32)),
                _ => return None,
            };
            let integer = if family.starts_with('u') { Scalar::Uint } else { Scalar::Int };
            let element = match family {
                "char" | "uchar" => integer(1),
                "short" | "ushort" => integer(2),
                "int" | "uint" => integer(4),
                "long" | "ulong" if cfg!(windows) => integer(4),
                "long" | "ulong" | "longlong" | "ulonglong" => integer(8),
                "float" => Scalar::F32,
                "double" => Scalar::F64,
                _ => return None,
            };
            if align.is_some() && element.size() != 8 {
                return None;
            }
            let natural =
                if len == 3 { element.size() } else { (element.size() * u64::from(len)).min(16) };
            vector(element, len, align.unwrap_or(natural))
        }
    };
    size.is_none_or(|size| ty.layout(&Default::default()).is_some_and(|layout| layout.size == size))
        .then_some(ty)
}
