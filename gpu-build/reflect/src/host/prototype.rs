//! The parameters and the result of one host function.

use formats::dwarf::{Graph, Id, Node, Tag};
use model::library::{HostType, Prototype};
use model::types::Access;

use super::by_value;
use crate::mirror::Mirror;
use crate::records::is_definition;
use crate::spelling::spell;

/// Of pointers to pointers and to functions. Damaged debug info could have no end of them.
const MAX_DEPTH: usize = 16;

/// Reads a function's prototype. The error says why Rust cannot call the function.
pub(super) fn read(graph: &Graph, node: &Node, mirror: &mut Mirror) -> Result<Prototype, String> {
    Reader { graph, mirror }.prototype(node, 0)
}

struct Reader<'a, 'b> {
    graph: &'a Graph,
    mirror: &'a mut Mirror<'b>,
}

impl Reader<'_, '_> {
    fn prototype(&mut self, function: &Node, depth: usize) -> Result<Prototype, String> {
        let graph = self.graph;
        if function.has_own_convention {
            return Err("it has another calling convention than C's".into());
        }
        if by_value::has_hidden_result(graph, function) {
            let result = spell(graph, function.ty);
            return Err(format!(
                "it returns `{result}`, which MSVC returns in another way than a struct of C. Return it through a pointer"
            ));
        }
        let mut parameters = Vec::new();
        for parameter in graph.children(function, Tag::FormalParameter) {
            parameters.push((parameter.name.clone(), self.passed(parameter.ty, depth)?));
        }
        let is_variadic = graph.children(function, Tag::UnspecifiedParameters).next().is_some();
        if is_variadic && parameters.is_empty() {
            return Err("it declares no parameter before its `...`".into());
        }
        Ok(Prototype { parameters, is_variadic, result: self.passed(function.ty, depth)? })
    }

    /// Converts the type of a parameter or a result.
    fn passed(&mut self, ty: Option<Id>, depth: usize) -> Result<HostType, String> {
        let Some((_, node)) = self.graph.resolve(ty) else { return Ok(HostType::Void) };
        self.mirror.note_alias(ty);
        if node.is_pointer() {
            return Ok(self.any(ty, depth));
        }
        let refuse = |why: &str| {
            format!("it passes `{}` by value, {why}. Pass a pointer", spell(self.graph, ty))
        };
        let data = self.mirror.described(ty).ok_or_else(|| refuse("and Rust has no such type"))?;
        by_value::check(self.graph, node, &data, self.mirror.types()).map_err(refuse)?;
        Ok(HostType::Data(data))
    }

    /// What cannot be described becomes `void`, which is right for what a pointer points to.
    fn any(&mut self, ty: Option<Id>, depth: usize) -> HostType {
        let graph = self.graph;
        let Some((id, node)) = graph.resolve(ty).filter(|_| depth < MAX_DEPTH) else {
            return HostType::Void;
        };
        if node.is_pointer() && self.mirror.handle(node).is_none() {
            if let Some((_, function)) = graph.resolve(node.ty)
                && function.tag == Tag::SubroutineType
                && let Ok(prototype) = self.prototype(function, depth + 1)
            {
                return HostType::FunctionPointer(prototype.into());
            }
            let access = if graph.is_const(node.ty) { Access::Read } else { Access::Write };
            return HostType::Pointer { pointee: self.any(node.ty, depth + 1).into(), access };
        }
        match self.mirror.described(ty) {
            Some(data) => HostType::Data(data),
            None if is_definition(node) => HostType::Data(self.mirror.incomplete(id, node)),
            None => HostType::Void,
        }
    }
}
