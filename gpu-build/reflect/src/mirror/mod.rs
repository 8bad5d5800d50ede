//! Turns debug-info types into interface types. What cannot be described becomes opaque.

mod enums;
mod host;
mod members;
mod placement;

use std::collections::{HashMap, HashSet};

use formats::dwarf::{Graph, Id, Node, Tag};
use formats::symbol;
use model::types::{
    Access, Definition, Definitions, Layout, Location, MAX_TYPE_BYTES, Shape, Type, TypeKey,
};

use crate::probe::Answer;
use crate::records::{MAX_DEPTH, MAX_MEMBERS, is_definition, is_made_up, scoped_name};
use crate::{builtin, identity};

pub(crate) struct Mirror<'a> {
    graph: &'a Graph,
    answers: HashMap<Id, Answer>,
    /// The alignments that parameter lists show, for types that no probe reached.
    noted_alignments: HashMap<Id, u64>,
    locate: &'a dyn Fn(&Node) -> Option<Location>,
    /// These are keyed by debug-info offset until `identity` gives them their real keys.
    types: Definitions,
    /// Types that were met behind a pointer, each with the name to give it if it has none. They are
    /// defined last, since they may contain the type that was being read.
    pending: Vec<(Id, String)>,
    /// The types whose members are being read.
    open: HashSet<Id>,
    /// The typedefs that declarations use, each with the type that it leads to.
    aliases: Vec<(Id, String)>,
    /// Whether the types are those of host functions.
    is_for_host: bool,
}

#[derive(Clone, Copy)]
enum Use {
    ByValue,
    PointedTo,
}

impl<'a> Mirror<'a> {
    pub fn new(
        graph: &'a Graph,
        answers: HashMap<Id, Answer>,
        locate: &'a dyn Fn(&Node) -> Option<Location>,
    ) -> Self {
        Self {
            graph,
            answers,
            noted_alignments: HashMap::new(),
            locate,
            types: Definitions::new(),
            pending: Vec::new(),
            open: HashSet::new(),
            aliases: Vec::new(),
            is_for_host: false,
        }
    }

    /// Records the alignment that the code shows for a type. It must come before the type is read.
    pub fn note_alignment(&mut self, ty: Option<Id>, align: u64) {
        if let Some((id, _)) = self.graph.resolve(ty) {
            self.noted_alignments.insert(id, align);
        }
    }

    /// As [`value`](Self::value), but an empty struct becomes [`Type::Empty`].
    pub fn parameter(&mut self, ty: Option<Id>, layout: Layout) -> Type {
        let ty = self.value(ty, layout);
        if layout.size == 1 && self.is_empty_struct(&ty) { Type::Empty } else { ty }
    }

    /// `layout` is what the code shows, and makes the opaque type if no better one is found.
    pub fn value(&mut self, ty: Option<Id>, layout: Layout) -> Type {
        self.described(ty).unwrap_or_else(|| identity::add_opaque(layout, &mut self.types))
    }

    pub fn finish(mut self) -> Definitions {
        while let Some((id, hint)) = self.pending.pop() {
            self.define(id, &hint, 0);
        }
        for (id, alias) in self.aliases {
            let definition = self.types.get_mut(&TypeKey(id.0));
            definition.filter(|one| one.cpp_name() != alias).map(|one| one.aliases.insert(alias));
        }
        self.types
    }

    /// Notes the typedef by which a declaration names a struct, a union or an enum, if it uses one. It
    /// must be no template's declaration, whose arguments a compiler may spell with any typedef.
    pub fn note_alias(&mut self, ty: Option<Id>) {
        let graph = self.graph;
        let inwards =
            std::iter::successors(ty.and_then(|id| graph.get(id)), |node| graph.get(node.ty?));
        let mut wrappers = inwards.take(MAX_DEPTH).take_while(|node| !is_definition(node));
        let Some(typedef) = wrappers.find(|node| node.tag == Tag::Typedef) else { return };
        let alias = self.typedef_name(typedef).filter(|name| !name.contains('<'));
        self.aliases.extend(graph.resolve(typedef.ty).map(|(id, _)| id).zip(alias));
    }

    /// Only a host compiler records a typedef's scope.
    fn typedef_name(&self, typedef: &Node) -> Option<String> {
        let name = typedef.name.as_ref()?;
        Some(if self.is_for_host {
            scoped_name(self.graph, typedef)
        } else {
            symbol::own_name(name)
        })
    }

    fn is_empty_struct(&self, ty: &Type) -> bool {
        let Type::Defined(key) = ty else { return false };
        let Some(definition) = self.types.get(key) else { return false };
        matches!(&definition.shape, Shape::Struct(members) if members.is_empty())
    }

    /// `hint` names the type if it has no name of its own. `None` for `void`, and for a type that
    /// cannot be described.
    fn convert(&mut self, ty: Option<Id>, hint: &str, usage: Use, depth: usize) -> Option<Type> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let id = ty?;
        let node = self.graph.get(id)?;
        let qualified_name = || Some(self.answers.get(&id)?.qualified_name.as_str());
        let known = builtin::recognise(self.graph, node)
            .or_else(|| builtin::recognise_elsewhere(node, qualified_name));
        if let Some(ty) = known.or_else(|| self.handle(node)) {
            return Some(ty);
        }
        match node.tag {
            Tag::Typedef => {
                let name = self.typedef_name(node);
                self.convert(node.ty, name.as_deref().unwrap_or(hint), usage, depth + 1)
            }
            _ if node.is_transparent() => self.convert(node.ty, hint, usage, depth + 1),
            _ if node.is_pointer() => {
                let pointee = self.convert(node.ty, hint, Use::PointedTo, depth + 1).map(Box::new);
                let access =
                    if self.graph.is_const(node.ty) { Access::Read } else { Access::Write };
                Some(Type::Pointer { pointee, access })
            }
            Tag::ArrayType => {
                let element = self.convert(node.ty, hint, usage, depth + 1)?;
                self.array_of(element, node)
            }
            _ if is_complete_definition(node) => {
                match usage {
                    Use::PointedTo => self.pending.push((id, hint.to_owned())),
                    Use::ByValue => self.define(id, hint, depth)?,
                }
                Some(Type::Defined(TypeKey(id.0)))
            }
            _ => None,
        }
    }

    /// One node describes all the dimensions of an array, the outermost first.
    fn array_of(&self, element: Type, array: &Node) -> Option<Type> {
        let mut lengths = Vec::new();
        for range in self.graph.children(array, Tag::SubrangeType).take(MAX_DEPTH) {
            lengths.push(u64::try_from(range.value.unwrap_or(0)).ok()?);
        }
        let wrap = |element, len| Type::Array { element: Box::new(element), len };
        Some(lengths.into_iter().rfold(element, wrap))
    }

    /// `None` for a type that contains itself, which only damaged debug info can say.
    fn define(&mut self, id: Id, hint: &str, depth: usize) -> Option<()> {
        let key = TypeKey(id.0);
        if self.types.contains_key(&key) {
            return Some(());
        }
        let node = self.graph.get(id)?;
        if !self.open.insert(id) {
            return None;
        }
        let own_name = own_name(node);
        let by_hint = (own_name.is_none() && hint.contains("::")).then(|| hint.to_owned());
        let qualified_name = self.qualified_name(id).or(by_hint);
        let name = own_name.or_else(|| symbol::segments(hint).pop()).unwrap_or_default();
        let size = node.size.unwrap_or(0);
        let shape = match self.shape(id, node, qualified_name.as_ref().unwrap_or(&name), depth) {
            Some(shape) if placement::fits(&shape, size, &self.types) => shape,
            _ => Shape::Opaque,
        };
        let align = match self.known_alignment(id, node) {
            Some(align) if align.is_power_of_two() && size.is_multiple_of(align) => align,
            _ => {
                let least = node.least_align.filter(|least| least.is_power_of_two());
                let least = least.filter(|least| size.is_multiple_of(*least)).unwrap_or(1);
                placement::infer_alignment(&shape, size, &self.types).max(least)
            }
        };
        let definition = Definition {
            qualified_name,
            location: (self.locate)(node),
            ..Definition::new(name, Layout { size, align }, shape)
        };
        self.types.insert(key, definition);
        self.open.remove(&id);
        Some(())
    }

    fn shape(&mut self, id: Id, node: &'a Node, name: &str, depth: usize) -> Option<Shape> {
        let mut room = MAX_MEMBERS;
        match node.tag {
            Tag::EnumerationType => self.enumeration(id, node),
            Tag::UnionType => Some(Shape::Union(self.members(node, name, depth, &mut room)?)),
            _ => Some(Shape::Struct(self.members(node, name, depth, &mut room)?)),
        }
    }

    /// The alignment from the best source that has one: the probe, debug info, or a parameter list.
    fn known_alignment(&self, id: Id, node: &Node) -> Option<u64> {
        let probed = self.answers.get(&id).and_then(|answer| answer.align);
        probed.or(node.align).or(self.noted_alignments.get(&id).copied())
    }

    fn qualified_name(&self, id: Id) -> Option<String> {
        let name = &self.answers.get(&id)?.qualified_name;
        // The demangler writes a type without a name in braces, as `{unnamed type#1}`.
        (!name.is_empty() && !name.contains('{')).then(|| name.clone())
    }
}

fn is_complete_definition(node: &Node) -> bool {
    is_definition(node) && !node.is_declaration && matches!(node.size, Some(1..=MAX_TYPE_BYTES))
}

/// The name without its scope. `None` where the compiler made one up, such as `__C1` or `__E2`.
fn own_name(node: &Node) -> Option<String> {
    let name = symbol::segments(&symbol::own_name(node.name.as_ref()?)).pop()?;
    if is_made_up(&name) { None } else { Some(name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bases_that_double_at_each_level_are_opaque_at_once() {
        let mut graph = Graph::default();
        for level in 0..100 {
            let bases = if level == 0 { Vec::new() } else { vec![Id(1000 + level); 2] };
            graph.insert(
                Id(level),
                Node { size: Some(8), children: bases, ..Node::new(Tag::StructureType) },
            );
            graph.insert(
                Id(1001 + level),
                Node { ty: Some(Id(level)), ..Node::new(Tag::Inheritance) },
            );
        }
        let mut mirror = Mirror::new(&graph, HashMap::new(), &|_| None);
        let key = mirror.value(Some(Id(99)), Layout { size: 8, align: 8 }).key().unwrap();
        assert_eq!(mirror.finish()[&key].shape, Shape::Opaque);
    }
}
