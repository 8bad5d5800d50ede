//! What only the types of host functions need: the runtime's handles, and structs that are not defined.

use std::collections::HashMap;

use formats::dwarf::{Graph, Id, Node, Tag};
use model::types::{Definition, Definitions, Layout, Location, Scalar, Shape, Type, TypeKey};

use super::{Mirror, Use, own_name};
use crate::probe::Answer;

impl<'a> Mirror<'a> {
    pub fn for_host(
        graph: &'a Graph,
        answers: HashMap<Id, Answer>,
        locate: &'a dyn Fn(&Node) -> Option<Location>,
    ) -> Self {
        Self { is_for_host: true, ..Self::new(graph, answers, locate) }
    }

    /// Converts a type that is used by value. Returns `None` for a type that cannot be described.
    pub fn described(&mut self, ty: Option<Id>) -> Option<Type> {
        self.convert(ty, "Unnamed", Use::ByValue, 0)
    }

    /// Returns the definitions that have been read so far.
    pub fn types(&self) -> &Definitions {
        &self.types
    }

    /// `cudaStream_t` and `cudaEvent_t`, which are pointers to the driver's own structs.
    pub fn handle(&self, pointer: &Node) -> Option<Type> {
        if !self.is_for_host || pointer.tag != Tag::PointerType {
            return None;
        }
        let (id, _) = self.graph.resolve(pointer.ty)?;
        match self.answers.get(&id)?.qualified_name.as_str() {
            "CUstream_st" => Some(Type::Scalar(Scalar::Stream)),
            "CUevent_st" => Some(Type::Scalar(Scalar::Event)),
            _ => None,
        }
    }

    /// Defines a struct that is only declared, as the handle of a C interface is.
    pub fn incomplete(&mut self, id: Id, node: &Node) -> Type {
        let name = own_name(node).unwrap_or("Unnamed".into());
        let definition = Definition {
            qualified_name: self.qualified_name(id),
            ..Definition::new(name, Layout { size: 0, align: 1 }, Shape::Incomplete)
        };
        self.types.insert(TypeKey(id.0), definition);
        Type::Defined(TypeKey(id.0))
    }
}
