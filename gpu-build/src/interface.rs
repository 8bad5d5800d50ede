//! A module's interface: its kernels, globals and types, as the compilers described them.
//!
//! These types know nothing of processes or Rust tokens. `reflect` makes them and `emit` reads them.
//! Their JSON is part of the bundle format: what version 1 wrote must always be read.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::target::Target;

/// No device has the memory for a larger type, and sums of such sizes cannot overflow.
pub(crate) const MAX_TYPE_BYTES: u64 = 1 << 48;

pub(crate) type Definitions = BTreeMap<TypeKey, Definition>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Interface {
    /// Sorted by name.
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
    pub types: Definitions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Kernel {
    /// What `MODULE.kernel` knows it by.
    pub name: String,
    /// Its namespaces and name, if it gets a launcher.
    pub launcher: Option<Vec<String>>,
    pub signature: Signature,
    /// The declared targets whose code has it.
    pub targets: Vec<Target>,
    pub resources: Vec<(Target, Resources)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub symbol: String,
    pub location: Option<Location>,
    /// The comment above it, a line in each item.
    pub docs: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub memrefs: Vec<MemRef>,
}

/// A run of parameters that is one MLIR memref: the allocated and the aligned pointer, the offset,
/// the sizes and the strides.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct MemRef {
    pub first: usize,
    pub rank: usize,
}

impl Signature {
    pub fn new(symbol: String, parameters: Vec<Parameter>) -> Self {
        Self { symbol, location: None, docs: Vec::new(), parameters, memrefs: Vec::new() }
    }

    /// The parameters that a caller sees: the index of each, and its rank if it starts a memref.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, Option<usize>)> {
        (0..self.parameters.len()).filter_map(|index| {
            match self
                .memrefs
                .iter()
                .find(|memref| (memref.first..memref.first + 3 + 2 * memref.rank).contains(&index))
            {
                Some(memref) => (memref.first == index).then_some((index, Some(memref.rank))),
                None => Some((index, None)),
            }
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub name: Option<String>,
    /// Its type as the source language writes it.
    pub spelling: String,
    pub ty: Type,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Global {
    pub symbol: String,
    /// Its namespaces and name.
    pub path: Vec<String>,
    pub spelling: String,
    pub ty: Type,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What a kernel declares and uses on one target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Resources {
    pub bounds: Bounds,
    pub usage: Option<Usage>,
    pub spills: Option<SpillBytes>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub block: Option<[u32; 3]>,
    pub cluster: Option<[u32; 3]>,
    /// PTX's `.blocksareclusters`. A bundle may have been written without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub grid_counts_clusters: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub registers: u32,
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub parameter_offsets: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpillBytes {
    pub stores: u32,
    pub loads: u32,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "size {} and alignment {}", self.size, self.align)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Type {
    Scalar(Scalar),
    Vector(Vector),
    /// Its alignment depends on the toolkit.
    TensorMap,
    /// `pointee` is `None` for `void`, and for what is not defined or is not data.
    Pointer {
        pointee: Option<Box<Type>>,
        access: Access,
    },
    Array {
        element: Box<Type>,
        len: u64,
    },
    Defined(TypeKey),
    /// A parameter of an empty struct type.
    Empty,
    /// A 64-bit parameter that may be a pointer or an integer.
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Scalar {
    Bool,
    /// With its size in bytes.
    Int(u8),
    Uint(u8),
    Isize,
    Usize,
    F16,
    Bf16,
    F32,
    F64,
    F8E4M3,
    F8E5M2,
    Texture,
    Surface,
}

impl Scalar {
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::Int(bytes) | Self::Uint(bytes) => bytes.into(),
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::Isize | Self::Usize | Self::F64 | Self::Texture | Self::Surface => 8,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int(_) | Self::Isize)
    }
}

/// One of CUDA's vector types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vector {
    /// Such as `float4`, `__half2` or `dim3`.
    pub name: String,
    pub element: Scalar,
    pub len: u8,
    pub align: u64,
}

/// Identifies a definition by its name and content, so that it is the same in every module and on
/// every target that has the same definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct TypeKey(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    /// Without its scope. An unnamed type is named after the member that has it.
    pub name: String,
    pub qualified_name: Option<String>,
    pub location: Option<Location>,
    pub layout: Layout,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// In order of offset, with the members of bases among them.
    Struct(Vec<Member>),
    Union(Vec<Member>),
    Enum {
        underlying: Scalar,
        values: Vec<(String, i128)>,
    },
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub name: String,
    pub ty: Type,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Place {
    /// The offset in bytes.
    Bytes(u64),
    /// Bit 0 is the lowest bit of the struct's first byte.
    Bits { start: u64, width: u64 },
}

impl Definition {
    pub fn opaque(layout: Layout) -> Self {
        let name = format!("Opaque{}Align{}", layout.size, layout.align);
        Self { name, qualified_name: None, location: None, layout, shape: Shape::Opaque }
    }

    pub fn cpp_name(&self) -> &str {
        self.qualified_name.as_ref().unwrap_or(&self.name)
    }

    pub fn members(&self) -> &[Member] {
        match &self.shape {
            Shape::Struct(members) | Shape::Union(members) => members,
            _ => &[],
        }
    }
}

impl Type {
    /// `None` if a definition is missing or the size overflows. A tensor map counts with the lower
    /// of the alignments that toolkits give it.
    pub fn layout(&self, types: &Definitions) -> Option<Layout> {
        let (size, align) = match self {
            Self::Scalar(scalar) => (scalar.size(), scalar.size()),
            Self::Vector(vector) => (vector.element.size() * u64::from(vector.len), vector.align),
            Self::TensorMap => (128, 64),
            Self::Pointer { .. } | Self::Word => (8, 8),
            Self::Array { element, len } => {
                let element = element.layout(types)?;
                (element.size.checked_mul(*len)?, element.align)
            }
            Self::Defined(key) => return Some(types.get(key)?.layout),
            Self::Empty => (1, 1),
        };
        Some(Layout { size, align })
    }

    /// The type behind all pointers and arrays.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Pointer { pointee: Some(inner), .. } | Self::Array { element: inner, .. } => {
                inner.innermost()
            }
            _ => self,
        }
    }

    /// The definition behind all pointers and arrays.
    pub fn key(&self) -> Option<TypeKey> {
        match self.innermost() {
            Self::Defined(key) => Some(*key),
            _ => None,
        }
    }

    pub fn key_mut(&mut self) -> Option<&mut TypeKey> {
        match self {
            Self::Pointer { pointee: Some(inner), .. } | Self::Array { element: inner, .. } => {
                inner.key_mut()
            }
            Self::Defined(key) => Some(key),
            _ => None,
        }
    }
}
