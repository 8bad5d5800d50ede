//! Compilers' output becomes a module's checked interface.
//!
//! Each declared target gives a [`View`] of what the source declares, from nvcc's lowered C or from
//! debug info. Each built target gives [`Facts`] about the code that will run. [`merge()`] checks that
//! they all agree. Nothing here starts a process or opens a file: bytes go in, and data comes out.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

pub mod builtin;
mod comments;
pub mod contracts;
pub mod host;
pub mod identity;
#[cfg(feature = "llvm")]
pub mod ir;
mod key_text;
pub mod launchers;
mod merge;
mod mirror;
pub mod objects;
pub mod probe;
pub mod records;
mod sort;
mod spelling;
pub mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use formats::dwarf::{Graph, Node};
use model::codec;
use model::inputs::Inputs;
use model::interface::{Global, Resources, Signature};
use model::types::{Definitions, Location, Type};

pub use merge::merge;

/// The files that a compiler read, which its debug info refers to.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// The crate's root.
    pub root: &'a Path,
    pub inputs: &'a Inputs,
    /// Gives the content of one of the user's files, for the comments in it.
    pub read: &'a dyn Fn(&Path) -> Option<Vec<u8>>,
}

impl Files<'_> {
    fn shorten(&self, path: &Path) -> PathBuf {
        model::paths::shorten(path, self.root)
    }

    /// Whether the file is anything but one of the toolkit's own headers. A type from such a file
    /// may be named like one of CUDA's and still be someone else's.
    pub fn is_foreign(&self, path: &Path) -> bool {
        self.inputs.own.contains(&self.shorten(path)) || !builtin::is_header(path)
    }

    /// Tells the graph which of its files, given by number, are foreign.
    fn mark_foreign(&self, paths: &BTreeMap<u64, String>, graph: &mut Graph) {
        let foreign = paths.iter().filter(|(_, path)| self.is_foreign(Path::new(path)));
        graph.foreign_files.extend(foreign.map(|(number, _)| number));
    }

    /// Where a node is declared. `paths` has the files by the numbers that its graph uses.
    fn locate(&self, node: &Node, paths: &BTreeMap<u64, String>) -> Option<Location> {
        let path = self.shorten(Path::new(paths.get(&node.file?)?));
        Some(Location { file: model::paths::shown(&path), line: node.line?.try_into().ok()? })
    }
}

/// What a source declares when it is compiled for one target.
#[derive(Clone, Default)]
pub struct View {
    pub kernels: Vec<Signature>,
    pub globals: Vec<Global>,
    pub types: Definitions,
    /// The symbol of each instance that the script asks for, if this target has it.
    pub instances: Vec<Option<String>>,
    /// The enums of which its templates take values.
    pub enums: Vec<Type>,
    /// Each kernel template's name, with those of its parameters.
    pub parameter_names: Vec<(String, Vec<String>)>,
    /// Whether plain `char` has no sign, if the compiler has said.
    pub is_char_unsigned: Option<bool>,
}

/// The kernels in one target's real code, by symbol.
pub type Facts = BTreeMap<String, KernelFacts>;

#[derive(Debug)]
pub struct KernelFacts {
    parameters: Vec<Slot>,
    pub resources: Resources,
}

impl KernelFacts {
    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// Makes the facts for machine code, which gives each parameter's size and not its alignment.
    fn sized(sizes: &[u64], resources: Resources) -> Self {
        let parameters = sizes.iter().map(|&size| Slot { size, align: None }).collect();
        Self { parameters, resources }
    }
}

/// The room that real code has for a parameter. Only an aggregate has an alignment of its own.
#[derive(Clone, Copy, Debug)]
struct Slot {
    size: u64,
    align: Option<u64>,
}

codec!(struct View { kernels, globals, types, instances, enums, parameter_names, is_char_unsigned });
codec!(struct KernelFacts { parameters, resources });
codec!(struct Slot { size, align });
