//! The types of kernels' parameters and of device variables, with the device's layout.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::codec;
use crate::text::is_identifier;

/// No device has the memory for a larger type, and sums of such sizes cannot overflow.
pub const MAX_TYPE_BYTES: u64 = 1 << 48;

pub type Definitions = BTreeMap<TypeKey, Definition>;

/// Adds a definition unless its key is known, and in any case its aliases.
pub fn add_definition(types: &mut Definitions, key: TypeKey, definition: &Definition) {
    let known = types.entry(key).or_insert_with(|| definition.clone());
    known.aliases.extend(definition.aliases.iter().cloned());
}

/// A place in a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// As [`shown`](crate::paths::shown) gives it.
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "size {} and alignment {}", self.size, self.align)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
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
    /// The runtime's handles, which only host functions have.
    Stream,
    Event,
}

impl Scalar {
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::Int(bytes) | Self::Uint(bytes) => bytes.into(),
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::Isize | Self::Usize | Self::F64 | Self::Texture | Self::Surface => 8,
            Self::Stream | Self::Event => 8,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int(_) | Self::Isize)
    }

    /// The value that an integer of this type has after it is given this one, as -1 for 255.
    pub fn wrap(self, value: i128) -> i128 {
        let spare_bits = 128 - 8 * self.size();
        if self.is_signed() {
            value << spare_bits >> spare_bits
        } else {
            ((value as u128) << spare_bits >> spare_bits) as i128
        }
    }
}

/// One of CUDA's vector types.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    /// Such as `float4`, `__half2` or `dim3`.
    pub name: String,
    pub element: Scalar,
    pub len: u8,
    pub align: u64,
}

/// Identifies a definition by its name and content, so that it is the same in every module and on
/// every target that has the same definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeKey(pub u64);

#[derive(Clone, Debug)]
pub struct Definition {
    /// Without its scope. An unnamed type is named after the member that has it.
    pub name: String,
    pub qualified_name: Option<String>,
    /// The typedefs by which declarations refer to it. They are no part of its key.
    pub aliases: BTreeSet<String>,
    pub location: Option<Location>,
    pub layout: Layout,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// In order of offset, with the members of bases among them.
    Struct(Vec<Member>),
    Union(Vec<Member>),
    Enum {
        underlying: Scalar,
        values: Vec<(String, i128)>,
    },
    Opaque,
    /// It has no content, and only stands for a template's argument.
    Tag,
    /// A struct that is declared and not defined, and that a host function only points to.
    Incomplete,
    /// A type of a crate of kernels, which the host uses as it is.
    Rust(RustType),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RustType {
    /// The type as the host's code can write it.
    pub path: String,
    /// Each field, element and variant at any depth, with its layout in words. There is none if the
    /// type only chooses an instance, and no value of it is passed.
    pub parts: Vec<(String, String)>,
    /// The offset of each field that `offset_of!` can name, such as `center.x`.
    pub public_offsets: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub ty: Type,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// The offset in bytes.
    Bytes(u64),
    /// Bit 0 is the lowest bit of the struct's first byte.
    Bits { start: u64, width: u64 },
}

impl Definition {
    pub fn opaque(layout: Layout) -> Self {
        Self::new(format!("Opaque{}Align{}", layout.size, layout.align), layout, Shape::Opaque)
    }

    /// With no scope, alias or location.
    pub fn new(name: String, layout: Layout, shape: Shape) -> Self {
        Self { name, qualified_name: None, aliases: BTreeSet::new(), location: None, layout, shape }
    }

    /// Its qualified name, without the inline namespaces by which libraries tell their releases apart.
    pub fn stable_name(&self) -> String {
        let is_versioned = |scope: &str| {
            let rest = ["__cxx", "__", "_V_", "CUB_", "THRUST_"]
                .iter()
                .find_map(|start| scope.strip_prefix(start));
            rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut name = String::new();
        for (index, piece) in self.cpp_name().split_inclusive("::").enumerate() {
            if index == 0
                || !piece
                    .strip_suffix("::")
                    .is_some_and(|scope| is_identifier(scope) && is_versioned(scope))
            {
                name += piece;
            }
        }
        name
    }

    pub fn cpp_name(&self) -> &str {
        self.qualified_name.as_ref().unwrap_or(&self.name)
    }

    pub fn in_rust(&self) -> Option<&RustType> {
        if let Shape::Rust(ty) = &self.shape { Some(ty) } else { None }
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

codec!(struct Location { file, line });
codec!(struct Layout { size, align });
codec!(enum Type {
    Scalar(scalar), Vector(vector), TensorMap, Pointer { pointee, access }, Array { element, len },
    Defined(key), Empty, Word,
});
codec!(
    enum Access {
        Read,
        Write,
    }
);
codec!(
    enum Scalar {
        Bool,
        Int(bytes),
        Uint(bytes),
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
        Stream,
        Event,
    }
);
codec!(struct Vector { name, element, len, align });
codec!(struct TypeKey(number));
codec!(struct Definition { name, qualified_name, aliases, location, layout, shape });
codec!(enum Shape { Struct(members), Union(members), Enum { underlying, values }, Opaque, Tag, Incomplete, Rust(ty) });
codec!(struct RustType { path, parts, public_offsets });
codec!(struct Member { name, ty, place });
codec!(enum Place { Bytes(offset), Bits { start, width } });
