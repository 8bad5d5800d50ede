//! A kernel's parameters, and which arguments each accepts.

use std::any::{TypeId, type_name};
use std::ffi::c_void;
use std::fmt;

/// One parameter of a kernel. It displays as it is declared: `const float* x`.
#[derive(Clone, Copy)]
pub struct Parameter {
    name: &'static str,
    source_type: &'static str,
    kind: Kind,
    /// A power of two of which the code assumes the address or integer to be a multiple.
    divisor: u32,
    cover: Option<Cover>,
}

/// How the output that starts at a parameter is shared out. Its sizes are the next parameters.
#[derive(Clone, Copy)]
pub(crate) struct Cover {
    pub unit: Unit,
    /// The size of the part that one unit has.
    pub rows: u64,
    pub columns: u64,
}

/// What a launch needs one of for each part of an output. The first two are for a buffer, and the rest for a matrix.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "only generated code uses it")]
pub enum Unit {
    Thread,
    Block,
    /// A thread, with the launch laid over the matrix.
    Place,
    WarpForRow,
    BlockForRow,
    BlockForTile,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Value(Type),
    Opaque(Type),
    Input(Type),
    Output(Type),
    /// 64 bits in code that does not say whether they are an address.
    Word,
    Empty,
    /// The address of memory that the launch provides.
    Scratch,
    /// The launch encodes it.
    TensorMap(Type, TileCopy),
}

/// What the copy engine moves at once from a matrix.
#[derive(Clone, Copy)]
pub struct TileCopy {
    /// The index of the matrix's address. Its rows, its columns and its pitch are the next parameters.
    pub matrix: usize,
    pub rows: u32,
    /// How many runs of 128 bytes it moves from each row.
    pub panels: u32,
}

/// A Rust type as a value that a `static` can hold.
#[derive(Clone, Copy)]
pub(crate) struct Type(&'static TypeInfo);

struct TypeInfo {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
    size: usize,
    align: usize,
}

impl Type {
    pub const fn of<T: 'static>() -> Self {
        Self(
            const {
                &TypeInfo {
                    id: TypeId::of::<T>,
                    name: type_name::<T>,
                    size: size_of::<T>(),
                    align: align_of::<T>(),
                }
            },
        )
    }

    #[inline]
    fn is(self, other: Self) -> bool {
        std::ptr::eq(self.0, other.0) || (self.0.id)() == (other.0.id)()
    }

    /// As the element type of a pointer parameter, where `void` takes any.
    #[inline]
    fn takes(self, element: Self) -> bool {
        self.is(element) || self.is(Self::of::<c_void>())
    }
}

/// What a caller passed, as far as the signature is concerned.
#[derive(Clone, Copy)]
pub(crate) enum Given {
    Value(Type),
    Shared(Type),
    Exclusive(Type),
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(ty) => write!(f, "a value of type {}", (ty.0.name)()),
            Self::Shared(ty) => write!(f, "an input of {}", (ty.0.name)()),
            Self::Exclusive(ty) => write!(f, "an output of {}", (ty.0.name)()),
        }
    }
}

impl Parameter {
    pub(crate) const fn new(name: &'static str, source_type: &'static str, kind: Kind) -> Self {
        Self { name, source_type, kind, divisor: 1, cover: None }
    }

    pub(crate) const fn multiple_of(self, divisor: u32) -> Self {
        Self { divisor, ..self }
    }

    pub(crate) const fn covered_by(self, cover: Cover) -> Self {
        Self { cover: Some(cover), ..self }
    }

    pub(crate) fn cover(&self) -> Option<Cover> {
        self.cover
    }

    /// Its name in the source, or `arg0`, `arg1`… if it has none.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its type in the source language.
    pub fn source_type(&self) -> &'static str {
        self.source_type
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.storage().0.size
    }

    /// Its alignment in bytes.
    pub fn align(&self) -> usize {
        self.storage().0.align
    }

    /// Whether only the size and alignment of its type are known.
    pub fn is_opaque(&self) -> bool {
        matches!(self.kind, Kind::Opaque(_))
    }

    /// Whether no argument is passed for it. It is then an empty tag struct, Triton's scratch memory, or the tensor map
    /// of a Rust kernel's tiled matrix.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.kind, Kind::Empty | Kind::Scratch | Kind::TensorMap(..))
    }

    pub(crate) const fn is_scratch(&self) -> bool {
        matches!(self.kind, Kind::Scratch)
    }

    pub(crate) const fn tile_copy(&self) -> Option<TileCopy> {
        if let Kind::TensorMap(_, copy) = self.kind { Some(copy) } else { None }
    }

    /// The bytes of what it points to, or else its own.
    pub(crate) fn element_size(&self) -> usize {
        if let Kind::Input(ty) | Kind::Output(ty) = self.kind { ty.0.size } else { self.size() }
    }

    pub(crate) const fn divisor(&self) -> u32 {
        self.divisor
    }

    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Input(_) | Kind::Output(_))
    }

    fn storage(&self) -> Type {
        match self.kind {
            Kind::Value(ty) | Kind::Opaque(ty) | Kind::TensorMap(ty, _) => ty,
            Kind::Input(_) | Kind::Output(_) | Kind::Word | Kind::Scratch => Type::of::<u64>(),
            Kind::Empty => Type::of::<u8>(),
        }
    }

    #[inline]
    pub(crate) fn accepts(&self, given: Given) -> bool {
        match (self.kind, given) {
            (Kind::Value(own), Given::Value(ty)) => own.is(ty),
            (Kind::Input(own), Given::Shared(ty) | Given::Exclusive(ty))
            | (Kind::Output(own), Given::Exclusive(ty)) => own.takes(ty),
            (Kind::Opaque(_) | Kind::Word, Given::Value(ty)) => ty.0.size == self.size(),
            (Kind::Word, _) => true,
            _ => false,
        }
    }

    /// What [`accepts`](Self::accepts) would take, for messages.
    pub(crate) fn expectation(&self) -> String {
        match self.kind {
            Kind::Value(ty) => Given::Value(ty).to_string(),
            Kind::Input(ty) => Given::Shared(ty).to_string(),
            Kind::Output(ty) => Given::Exclusive(ty).to_string(),
            _ => format!("a value of {} bytes", self.size()),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.source_type, self.name)
    }
}

impl fmt::Debug for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
