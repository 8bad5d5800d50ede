//! Turns debug-info types into interface types. What cannot be described becomes opaque.

use std::collections::{HashMap, HashSet};

use super::probe::Answer;
use super::{builtin, identity};
use crate::formats::dwarf::{Graph, Id, Node};
use crate::formats::symbol;
use crate::interface::{
    Access, Definition, Definitions, Layout, Location, MAX_TYPE_BYTES, Member, Place, Scalar,
    Shape, Type, TypeKey,
};

/// Types nested deeper than this, by value or through typedefs, are opaque.
pub(super) const MAX_DEPTH: usize = 200;
/// And so are structs with more members than this, those of bases included.
pub(super) const MAX_MEMBERS: usize = 10_000;

pub(super) fn is_definition(node: &Node) -> bool {
    matches!(
        node.tag,
        gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
    )
}

/// nvcc describes a base as a member with a made-up name.
pub(super) fn is_base(member: &Node) -> bool {
    let is_made_up = |name: &String| name.starts_with("__b_") || name.starts_with("__v_");
    member.tag == gimli::DW_TAG_inheritance || member.name.as_ref().is_some_and(is_made_up)
}

pub(super) struct Mirror<'a> {
    graph: &'a Graph,
    answers: HashMap<Id, Answer>,
    /// The alignments that parameter lists show, for types that no probe reached.
    noted: HashMap<Id, u64>,
    locate: &'a dyn Fn(&Node) -> Option<Location>,
    /// Keyed by debug-info offset until `identity` gives them their real keys.
    types: Definitions,
    /// Types met behind a pointer. They wait, since they may contain the type being read.
    pending: Vec<(Id, String)>,
    open: HashSet<Id>,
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
            noted: HashMap::new(),
            locate,
            types: Definitions::new(),
            pending: Vec::new(),
            open: HashSet::new(),
        }
    }

    pub fn note_alignment(&mut self, ty: Option<Id>, align: u64) {
        self.noted.extend(self.graph.resolve(ty).map(|(id, _)| (id, align)));
    }

    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        ty.layout(&self.types).map(|layout| layout.size)
    }

    pub fn parameter(&mut self, ty: Option<Id>, layout: Layout) -> Type {
        let ty = self.value(ty, layout);
        if layout.size == 1 && self.is_empty(&ty) { Type::Empty } else { ty }
    }

    /// `layout` is what the code shows, and makes the opaque type if no better one is found.
    pub fn value(&mut self, ty: Option<Id>, layout: Layout) -> Type {
        self.convert(ty, "Unnamed", Use::ByValue, 0)
            .unwrap_or_else(|| identity::add_opaque(layout, &mut self.types))
    }

    pub fn finish(mut self) -> Definitions {
        while let Some((id, hint)) = self.pending.pop() {
            self.define(id, &hint, 0);
        }
        self.types
    }

    /// A member's `alignas` makes nvcc describe its type a second time, and a probe may have been
    /// answered for the other description.
    fn answer(&self, id: Id) -> Option<&Answer> {
        let origin =
            |id| self.graph.get(id).map(|node| (&node.name, node.file, node.line, node.size));
        let twins = self.answers.iter().filter(|(other, _)| origin(**other) == origin(id));
        self.answers
            .get(&id)
            .or_else(|| twins.min_by_key(|(other, _)| **other).map(|(_, answer)| answer))
    }

    fn is_empty(&self, ty: &Type) -> bool {
        let is_empty = |definition: &Definition| matches!(&definition.shape, Shape::Struct(members) if members.is_empty());
        matches!(ty, Type::Defined(key) if self.types.get(key).is_some_and(is_empty))
    }

    /// `hint` names the type if it has no name.
    fn convert(&mut self, ty: Option<Id>, hint: &str, usage: Use, depth: usize) -> Option<Type> {
        let (id, node) = self.graph.chain(ty).next().filter(|_| depth < MAX_DEPTH)?;
        let qualified_name = || self.answer(id).map(|answer| &*answer.qualified_name);
        let elsewhere = || builtin::recognise_elsewhere(node, qualified_name);
        if let Some(ty) = builtin::recognise(self.graph, node).or_else(elsewhere) {
            return Some(ty);
        }
        match node.tag {
            gimli::DW_TAG_typedef => {
                self.convert(node.ty, node.name.as_deref().unwrap_or(hint), usage, depth + 1)
            }
            _ if node.is_transparent() => self.convert(node.ty, hint, usage, depth + 1),
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                let pointee = self.convert(node.ty, hint, Use::PointedTo, depth + 1).map(Box::new);
                let access =
                    if self.graph.is_const(node.ty) { Access::Read } else { Access::Write };
                Some(Type::Pointer { pointee, access })
            }
            gimli::DW_TAG_array_type => {
                let element = self.convert(node.ty, hint, usage, depth + 1)?;
                let lengths: Vec<_> = self
                    .graph
                    .children(node, gimli::DW_TAG_subrange_type)
                    .take(MAX_DEPTH)
                    .collect();
                lengths.iter().rev().try_fold(element, |element, range| {
                    Some(Type::Array {
                        element: element.into(),
                        len: range.value.unwrap_or(0).try_into().ok()?,
                    })
                })
            }
            _ if is_definition(node)
                && !node.is_declaration
                && node.size.is_some_and(|size| (1..=MAX_TYPE_BYTES).contains(&size)) =>
            {
                match usage {
                    Use::PointedTo => self.pending.push((id, hint.to_owned())),
                    Use::ByValue => self.define(id, hint, depth)?,
                }
                Some(Type::Defined(TypeKey(id.0)))
            }
            _ => None,
        }
    }

    /// `None` for a type that contains itself, which only damaged debug info can say.
    fn define(&mut self, id: Id, hint: &str, depth: usize) -> Option<()> {
        if self.types.contains_key(&TypeKey(id.0)) {
            return Some(());
        }
        let node = self.graph.get(id).filter(|_| self.open.insert(id))?;
        let name = own_name(node).unwrap_or_else(|| hint.to_owned());
        let size = node.size.unwrap_or(0);
        let shape = match node.tag {
            gimli::DW_TAG_enumeration_type => self.enumeration(id, node),
            gimli::DW_TAG_union_type => {
                self.members(node, &name, depth, &mut { MAX_MEMBERS }).map(Shape::Union)
            }
            _ => self.members(node, &name, depth, &mut { MAX_MEMBERS }).map(Shape::Struct),
        };
        let shape = shape.filter(|shape| self.fits(shape, size)).unwrap_or(Shape::Opaque);
        let answer = self.answer(id);
        let known =
            answer.map(|answer| answer.align).or(node.align).or(self.noted.get(&id).copied());
        let known = known.filter(|align| align.is_power_of_two() && size.is_multiple_of(*align));
        let layout =
            Layout { size, align: known.unwrap_or_else(|| self.infer_alignment(&shape, size)) };
        let qualified_name = answer
            .map(|answer| answer.qualified_name.clone())
            .filter(|name| !name.is_empty() && !name.contains('{'));
        self.types.insert(
            TypeKey(id.0),
            Definition { name, qualified_name, location: (self.locate)(node), layout, shape },
        );
        self.open.remove(&id);
        Some(())
    }

    fn enumeration(&mut self, id: Id, node: &Node) -> Option<Shape> {
        let size = node.size.filter(|size| size.is_power_of_two() && *size <= 8)?;
        let enumerators = self.graph.children(node, gimli::DW_TAG_enumerator);
        let values = enumerators.map(|enumerator| Some((own_name(enumerator)?, enumerator.value?)));
        let mut values = values.collect::<Option<Vec<_>>>()?;
        let stated = self.answer(id).and_then(|answer| answer.underlying).or(node.ty);
        let is_signed = match self.convert(stated, "", Use::ByValue, MAX_DEPTH / 2) {
            Some(Type::Scalar(scalar)) => scalar.is_signed(),
            _ => values.iter().all(|(_, value)| *value < 1 << (8 * size - 1)),
        };
        // Debug info may give a value with the other sign.
        let spare = 128 - 8 * size;
        for (_, value) in &mut values {
            *value = if is_signed {
                *value << spare >> spare
            } else {
                ((*value as u128) << spare >> spare) as i128
            };
        }
        let underlying = if is_signed { Scalar::Int(size as u8) } else { Scalar::Uint(size as u8) };
        Some(Shape::Enum { underlying, values })
    }

    /// The members that hold data. In a struct, those of bases and anonymous structs are its own.
    /// Each one that is met takes `room`: empty bases within bases could otherwise go on for ever.
    fn members(
        &mut self,
        record: &'a Node,
        owner: &str,
        depth: usize,
        room: &mut usize,
    ) -> Option<Vec<Member>> {
        let (mut members, mut unnamed) = (Vec::new(), 0);
        let graph = self.graph;
        let children = record.children.iter().filter_map(|id| graph.get(*id));
        for node in children.filter(|node| {
            matches!(node.tag, gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
                && !node.is_declaration
        }) {
            *room = room.checked_sub(1)?;
            let offset = node.offset.unwrap_or(0);
            let inner =
                graph.resolve(node.ty).map(|(_, inner)| inner).filter(|_| depth < MAX_DEPTH)?;
            let is_union = inner.tag == gimli::DW_TAG_union_type;
            let is_nameless = node.name.is_none() || is_base(node);
            if is_nameless && node.bit_size.is_some() {
                continue;
            }
            if is_nameless && !is_union && record.tag != gimli::DW_TAG_union_type {
                for mut member in self.members(inner, owner, depth + 1, room)? {
                    member.place = match member.place {
                        Place::Bytes(at) => Place::Bytes(at.checked_add(offset)?),
                        Place::Bits { start, width } => {
                            Place::Bits { start: start.checked_add(offset.checked_mul(8)?)?, width }
                        }
                    };
                    members.push(member);
                }
            } else {
                let name = node.name.clone().unwrap_or_else(|| {
                    unnamed += 1;
                    format!("{}{}", if is_union { "union" } else { "struct" }, unnamed - 1)
                });
                let ty =
                    self.convert(node.ty, &format!("{owner}_{name}"), Use::ByValue, depth + 1)?;
                let place = match node.bit_size {
                    Some(width) => Place::Bits { start: bit_start(node, inner, width)?, width },
                    None => Place::Bytes(offset),
                };
                if !self.is_empty(&ty) {
                    members.push(Member { name, ty, place });
                }
            }
        }
        members.sort_by_key(|member| self.bits(member).map(|(start, _)| start));
        Some(members)
    }

    /// The first bit of a member and the one after its last.
    fn bits(&self, member: &Member) -> Option<(u64, u64)> {
        let size = member.ty.layout(&self.types)?.size.checked_mul(8)?;
        let (start, width) = match member.place {
            Place::Bytes(offset) => (offset.checked_mul(8)?, size),
            Place::Bits { start, width } => {
                (start, Some(width).filter(|width| (1..=size.min(128)).contains(width))?)
            }
        };
        Some((start, start.checked_add(width)?))
    }

    /// Whether the members lie inside the type and, in a struct, do not overlap.
    fn fits(&self, shape: &Shape, size: u64) -> bool {
        let (Shape::Struct(members) | Shape::Union(members)) = shape else { return true };
        let mut free = 0;
        members.iter().all(|member| {
            self.bits(member).is_some_and(|(start, end)| {
                let overlaps =
                    start < std::mem::replace(&mut free, end) && matches!(shape, Shape::Struct(_));
                !overlaps && end.div_ceil(8) <= size
            })
        })
    }

    /// The alignment that explains the offsets and the size. An `alignas` that changes neither
    /// cannot be seen, which is harmless for a type that only lies inside another.
    fn infer_alignment(&self, shape: &Shape, size: u64) -> u64 {
        let largest = 1 << size.trailing_zeros().min(12);
        let (Shape::Struct(members) | Shape::Union(members)) = shape else {
            return largest.min(16);
        };
        let (mut align, mut packed, mut end) = (1, largest, 1);
        for member in members {
            let own = member.ty.layout(&self.types).map_or(1, |layout| layout.align);
            align = align.max(own);
            end = end.max(self.bits(member).map_or(0, |(_, end)| end.div_ceil(8)));
            if let Place::Bytes(offset) = member.place
                && !offset.is_multiple_of(own)
            {
                packed = packed.min(1 << offset.trailing_zeros());
            }
        }
        while align < largest && end.next_multiple_of(align) < size {
            align *= 2;
        }
        align.min(packed)
    }
}

#[derive(Clone, Copy)]
enum Use {
    ByValue,
    PointedTo,
}

fn bit_start(member: &Node, ty: &Node, width: u64) -> Option<u64> {
    member.bit_offset.or_else(|| {
        let storage_end =
            (i128::from(member.offset.unwrap_or(0)) + i128::from(member.size.or(ty.size)?)) * 8;
        (storage_end - i128::from(member.bit_offset_from_top?) - i128::from(width)).try_into().ok()
    })
}

/// The name without its scope; `None` where the compiler made one up.
fn own_name(node: &Node) -> Option<String> {
    let name = symbol::segments(&symbol::name(node.name.as_ref()?)).pop()?;
    let is_numbered = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest: &str| rest.bytes().all(|b| b.is_ascii_digit()))
    };
    (!name.starts_with('{') && !is_numbered("__C") && !is_numbered("__E")).then_some(name)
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
                Node { size: Some(8), children: bases, ..Node::new(gimli::DW_TAG_structure_type) },
            );
            graph.insert(
                Id(1001 + level),
                Node { ty: Some(Id(level)), ..Node::new(gimli::DW_TAG_inheritance) },
            );
        }
        let mut mirror = Mirror::new(&graph, HashMap::new(), &|_| None);
        let key = mirror.value(Some(Id(99)), Layout { size: 8, align: 8 }).key().unwrap();
        assert_eq!(mirror.finish()[&key].shape, Shape::Opaque);
    }
}
