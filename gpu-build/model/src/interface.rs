//! A module's interface: its kernels and globals, as the compilers described them.
//!
//! These types know nothing of processes or Rust tokens. `reflect` makes them and `emit` reads them.

use std::fmt;

use crate::contract::Checked;
use crate::generic::{Hints, Launchers};
use crate::target::Target;
use crate::text::list;
use crate::types::{Definitions, Location, Scalar, Type};
use crate::{codec, encode};

#[derive(Clone, Default)]
pub struct Interface {
    /// Sorted by name.
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
    pub types: Definitions,
    /// `None` for a module from a bundle of version 1, which has only its plain launchers.
    pub hints: Option<Hints>,
    /// Those beyond the kernels' own.
    pub launchers: Launchers,
    /// The contracts of its launchers. They come from the script, so no bundle stores them.
    pub checked: Vec<Checked>,
}

#[derive(Clone)]
pub struct Kernel {
    /// What `MODULE.kernel` knows it by.
    pub name: String,
    /// The namespaces and name of its own launcher, if it is plain or `instantiate` names it.
    pub launcher: Option<Vec<String>>,
    pub signature: Signature,
    /// The declared targets whose code has it.
    pub targets: Vec<Target>,
    pub resources: Vec<(Target, Resources)>,
}

/// How a kernel is called.
///
/// A *parameter* is what the device code takes, and an *argument* is what a Rust caller passes. An
/// argument may fill several parameters, and a parameter may have no argument. [`Self::arguments`]
/// is the one place that pairs them, for every language.
#[derive(Clone)]
pub struct Signature {
    pub symbol: String,
    pub location: Option<Location>,
    /// The comment above it, a line in each item.
    pub docs: Vec<String>,
    pub parameters: Vec<Parameter>,
    /// The parameters that their language passes in a way of its own. Each is the index
    /// of the first parameter, and the way.
    pub passings: Vec<(usize, Passing)>,
    /// `None` for a kernel that is named as in C++, whose symbol says all of this.
    pub declaration: Option<Declaration>,
    /// The addresses and integers that the code assumes to be multiples of a power of two. Each is the
    /// index of the parameter, and that number.
    pub divisors: Vec<(usize, u32)>,
    /// The outputs that are shared out among the threads. Each is the index of its first parameter, and the way.
    pub covers: Vec<(usize, Cover)>,
    /// The tensor maps that the launcher encodes, each with the index of its parameter.
    pub tensor_maps: Vec<(usize, TensorMap)>,
}

/// What the copy engine moves at once from a matrix.
#[derive(Clone, Copy)]
pub struct TensorMap {
    /// The index of the pitched matrix's first parameter.
    pub matrix: usize,
    pub rows: u32,
    /// How many runs of 128 bytes it moves from each row.
    pub panels: u32,
}

/// What a launch needs, so that each element of an output has an owner.
#[derive(Clone, Copy)]
pub struct Cover {
    pub unit: Unit,
    /// The size of the part that one unit has, in the host's elements.
    pub rows: u64,
    pub columns: u64,
}

/// What a launch needs one of for each part of an output. gpu-device says what each means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Thread,
    Block,
    Place,
    WarpForRow,
    BlockForRow,
    BlockForTile,
}

/// What a kernel in Rust or Triton is called, and what it is an instance of.
#[derive(Clone)]
pub struct Declaration {
    pub syntax: Syntax,
    /// Its modules and name.
    pub path: Vec<String>,
    /// Each generic parameter's name, and this instance's argument for it.
    pub generics: Vec<(String, GenericArgument)>,
    /// Whether the language rules out races and stray accesses, so that a launch needs no `unsafe`.
    pub is_safe: bool,
}

/// The language of a declaration.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Rust,
    Triton,
}

#[derive(Clone)]
pub enum GenericArgument {
    /// With its name, as a kernel's name shows it.
    Type {
        ty: Type,
        name: String,
    },
    Value {
        ty: Scalar,
        value: i128,
    },
}

impl Declaration {
    /// Such as `blas::shift<f32, 64>`.
    pub fn name(&self) -> String {
        let path = self.path.join("::");
        if self.generics.is_empty() {
            return path;
        }
        format!("{path}<{}>", list(self.generics.iter().map(|(_, argument)| argument)))
    }
}

impl fmt::Display for GenericArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type { name, .. } => f.write_str(name),
            Self::Value { ty: Scalar::Bool, value } => (*value != 0).fmt(f),
            Self::Value { value, .. } => value.fmt(f),
        }
    }
}

/// How the caller's side gives values to a run of parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    /// One argument fills one parameter.
    Direct,
    /// One argument fills the parameters of an MLIR memref: the allocated and the aligned pointer,
    /// the offset, and then a size and a stride for each dimension.
    MemRef { rank: usize },
    /// One buffer fills a pointer and a length.
    Slice,
    /// A buffer and its number of columns fill a pointer, the rows and the columns.
    Matrix,
    /// The same for an input, with the pitch after them.
    Pitched,
    /// Two buffers fill a pointer, a length, and the pointer to a count.
    Counted,
    /// No argument fills the parameter. It is an empty struct, a tensor map, or as a `Word` the address of scratch memory.
    Implicit,
}

impl Passing {
    /// How many parameters it fills.
    pub fn width(self) -> usize {
        match self {
            Self::Direct | Self::Implicit => 1,
            Self::Slice => 2,
            Self::Matrix | Self::Counted => 3,
            Self::Pitched => 4,
            Self::MemRef { rank } => 3 + 2 * rank,
        }
    }
}

/// One argument as the source declares it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument {
    /// The index of its first parameter, which has its name and spelling.
    pub first: usize,
    pub passing: Passing,
}

impl Signature {
    pub fn new(symbol: String, parameters: Vec<Parameter>) -> Self {
        Self {
            symbol,
            location: None,
            docs: Vec::new(),
            parameters,
            passings: Vec::new(),
            declaration: None,
            divisors: Vec::new(),
            covers: Vec::new(),
            tensor_maps: Vec::new(),
        }
    }

    /// The types among its declaration's generic arguments.
    pub fn type_arguments(&self) -> impl Iterator<Item = &Type> {
        let generics = self.declaration.iter().flat_map(|declaration| &declaration.generics);
        generics.filter_map(|(_, argument)| match argument {
            GenericArgument::Type { ty, .. } => Some(ty),
            GenericArgument::Value { .. } => None,
        })
    }

    pub fn syntax(&self) -> Option<Syntax> {
        self.declaration.as_ref().map(|declaration| declaration.syntax)
    }

    /// Whether the runtime passes scratch memory for the parameter with this index.
    pub fn is_scratch(&self, index: usize) -> bool {
        self.parameters[index].ty == Type::Word
            && self.passings.contains(&(index, Passing::Implicit))
    }

    /// The map that the runtime encodes for the parameter with this index, if any.
    pub fn tensor_map(&self, index: usize) -> Option<TensorMap> {
        self.tensor_maps.iter().find(|(own, _)| *own == index).map(|(_, map)| *map)
    }

    pub fn is_safe(&self) -> bool {
        self.declaration.as_ref().is_some_and(|declaration| declaration.is_safe)
    }

    /// In order. Together they cover each parameter once.
    pub fn arguments(&self) -> Vec<Argument> {
        let mut arguments = Vec::new();
        let mut first = 0;
        while let Some(parameter) = self.parameters.get(first) {
            let passing = match self.passings.iter().find(|(index, _)| *index == first) {
                Some((_, passing)) => *passing,
                // An empty struct has only one value.
                None if parameter.ty == Type::Empty => Passing::Implicit,
                None => Passing::Direct,
            };
            arguments.push(Argument { first, passing });
            first += passing.width();
        }
        arguments
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub name: Option<String>,
    /// Its type as the source language writes it.
    pub spelling: String,
    pub ty: Type,
}

/// A device variable.
#[derive(Clone)]
pub struct Global {
    pub symbol: String,
    /// Its namespaces and name.
    pub path: Vec<String>,
    pub spelling: String,
    pub ty: Type,
    pub location: Option<Location>,
}

/// What a kernel declares and uses on one target.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub bounds: Bounds,
    /// `None` where there is no machine code.
    pub usage: Option<Usage>,
    pub spills: Option<SpillBytes>,
}

/// What a kernel demands of a launch, in whichever language it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    /// The one shape that its blocks may have.
    pub block: Option<[u32; 3]>,
    /// The one shape that its clusters may have.
    pub cluster: Option<[u32; 3]>,
    /// PTX's `.blocksareclusters`.
    pub grid_counts_clusters: bool,
    /// The dynamic shared memory that each block needs, whatever the launch asks for.
    pub dynamic_shared_bytes: Option<u32>,
    /// The global memory that each block needs behind the first scratch parameter.
    pub scratch_bytes: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub registers: u32,
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub parameter_offsets: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SpillBytes {
    pub stores: u32,
    pub loads: u32,
}

encode!(struct Interface { kernels, globals, types, hints, launchers, checked });
encode!(struct Kernel { name, launcher, signature, targets, resources });
codec!(struct TensorMap { matrix, rows, panels });
codec!(struct Signature { symbol, location, docs, parameters, passings, declaration, divisors, covers, tensor_maps });
codec!(struct Cover { unit, rows, columns });
codec!(
    enum Unit {
        Thread,
        Block,
        Place,
        WarpForRow,
        BlockForRow,
        BlockForTile,
    }
);
codec!(struct Declaration { syntax, path, generics, is_safe });
codec!(
    enum Syntax {
        Rust,
        Triton,
    }
);
codec!(enum GenericArgument { Type { ty, name }, Value { ty, value } });
codec!(enum Passing { Direct, MemRef { rank }, Slice, Matrix, Pitched, Counted, Implicit });
codec!(struct Parameter { name, spelling, ty });
codec!(struct Global { symbol, path, spelling, ty, location });
codec!(struct Resources { bounds, usage, spills });
codec!(struct Bounds {
    max_threads, min_blocks, block, cluster, grid_counts_clusters, dynamic_shared_bytes,
    scratch_bytes,
});
codec!(struct Usage { registers, shared_bytes, local_bytes, parameter_offsets });
codec!(struct SpillBytes { stores, loads });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_fills_one_parameter_or_several_and_an_empty_struct_needs_none() {
        let parameter = |ty| Parameter { name: None, spelling: String::new(), ty };
        let mut parameters = vec![parameter(Type::Word); 8];
        parameters[6] = parameter(Type::Empty);
        let mut signature = Signature::new("k".into(), parameters);
        let memref = Passing::MemRef { rank: 1 };
        signature.passings.push((1, memref));
        let expected =
            [(0, Passing::Direct), (1, memref), (6, Passing::Implicit), (7, Passing::Direct)];
        assert_eq!(
            signature.arguments(),
            expected.map(|(first, passing)| Argument { first, passing })
        );
    }
}
